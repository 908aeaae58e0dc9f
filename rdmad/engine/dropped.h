/* SPDX-License-Identifier: MIT */
#pragma once

/* Others' state that rdmad's steps have made the kernel drop. What a step exposes is written down before it
 * runs, and what is missing afterwards is put back as soon as the kernel takes it again. */

#include "engine/batch.h"
#include "engine/casualty.h"

#define DROPPED_FILE RUN_DIRECTORY "/dropped.json"

typedef struct Dropped {
        Arena *arena;
        Casualty *exposed; /* to a step whose outcome has not been seen yet */
        size_t n_exposed;
        Casualty *lost; /* the latest step's come first */
        size_t n_lost;

        /* Put-backs follow only rdmad's own changes, so that nothing reappears by surprise weeks later. */
        bool due;
        uint64_t changed_at;
        uint64_t saved; /* a hash of the file */
} Dropped;

/* After a failure, nothing is known to be lost. */
int dropped_load(Dropped *d, Error *error);
/* Saving moves the record in memory, so pointers into it go stale. */
int dropped_save(Dropped *d, Error *error);
void dropped_done(Dropped *d);

/* Records what a batch may drop. If this fails, nothing that the batch drops could be put back. */
int dropped_expect(Dropped *d, const Batch *batch, const Plan *plan, const Host *host, Error *error);
/* The same before a put-back. `losses` has the Losses of each of the host's links. */
int dropped_expect_losses(Dropped *d, const unsigned *losses, const Plan *plan, const Host *host,
                          Error *error);
/* Compares the record with the kernel, after a batch or a put-back has run. */
int dropped_take_stock(Dropped *d, Error *error);
void dropped_count_commit(Dropped *d);

/* The address as it was before it was lost, or NULL. The arguments are an address setting's. */
const Belonging *dropped_find_address(const Dropped *d, const char *target, const char *value);

typedef enum PutBack {
        PUT_BACK_NOTHING,
        PUT_BACK_SOON, /* the kernel will take something in a moment */
        PUT_BACK_SOME, /* so the Host is out of date */
} PutBack;

/* While steps remain, only what has to be there before rdmad's own addresses comes back. */
PutBack dropped_put_back(Dropped *d, const Plan *plan, const Host *host, bool steps_remain);
