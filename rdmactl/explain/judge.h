/* SPDX-License-Identifier: MIT */
#pragma once

/* Tests the causes of an error on a node, and ranks them. */

#include "rdmactl/doctor/doctor.h"
#include "rdmactl/explain/scan.h"

/* In the order of their rank. */
typedef enum Ruling {
        RULING_CONFIRMED,
        RULING_POSSIBLE,
        RULING_RULED_OUT,
} Ruling;

typedef enum Blame {
        BLAME_UNKNOWN,
        BLAME_HOST,
        BLAME_APPLICATION,
} Blame;

extern const Words ruling_words, blame_words;

typedef struct Judgement {
        const Cause *cause;
        Ruling ruling;
        const char *summary;
        const char *evidence; /* or why there is none; may be NULL, as may the rest */
        const char *fix;
        const Finding *finding;
} Judgement;

typedef struct Explanation {
        const Sighting *sighting;
        const char *meaning;
        Judgement *judgements;
        size_t n_judgements;
        Blame blame;
} Explanation;

/* `diagnosis` is that of `host`; both are NULL where the node could not be examined. */
Explanation judge(const Sighting *sighting, const Host *host, const Diagnosis *diagnosis, Arena *arena);
