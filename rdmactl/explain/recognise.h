/* SPDX-License-Identifier: MIT */
#pragma once

/* Matches one line against the catalogue. */

#include "base/errno-name.h"
#include "rdmactl/explain/catalogue.h"
#include "rdmactl/explain/cqe.h"
#include "rdmactl/explain/lines.h"

#define NO_NUMBER (-1)

/* What a log gives away about the job, in the line of an error or in others. */
typedef struct Clues {
        int64_t gid_index;
        ShortText device;
        bool gpu;
} Clues;

/* An error, with all that its line says about it. What it does not say is NO_NUMBER, empty or NULL. */
typedef struct Symptom {
        const Fault *fault;
        Family family;
        size_t column;    /* where its words begin */
        int64_t code;     /* what picks the Case */
        int64_t syndrome; /* the vendor's, of a completion or of a firmware command */
        ShortText command;
        const char *profile;
        bool has_cqe;
        Cqe cqe;
} Symptom;

typedef struct Recogniser Recogniser;

Recogniser *recogniser_new(Arena *arena);

/* Returns whether the line matches a row of the catalogue. Either way it records any clues. */
bool recognise(const Recogniser *recogniser, const Line *line, Clues *clues, Symptom *ret);

Symptom symptom_of_cqe(const Cqe *cqe);
const Case *symptom_case(const Symptom *symptom);

extern const Fault *const catalogue[N_FAMILIES];
