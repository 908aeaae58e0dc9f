/* SPDX-License-Identifier: MIT */
#pragma once

/* Others' state that rdmad's steps have made the kernel drop. What a step exposes is written down before it
 * runs, and what is missing afterwards is put back as soon as the kernel takes it again. */

#include "bringup/batch.h"

#define DROPPED_FILE RUN_DIRECTORY "/dropped.json"

typedef struct Casualty {
        Belonging what;
        const char *masters;       /* of its links at the time; NULL if they do not matter */
        const char *first_masters; /* before rdmad's steps; it may come back under those too */
        Strings siblings;          /* the others that had its name, each as a hash */
        Strings remnants;          /* what the step has made of it, likewise */
        bool noted_only;           /* it is not put back by itself: its maker, or the engine, sees to that */
        uint32_t commits;          /* since it was lost */
} Casualty;

typedef struct Dropped {
        Arena *arena;
        Casualty *exposed; /* to a step whose outcome has not been seen yet */
        size_t n_exposed;
        Casualty *lost; /* the latest step's come first */
        size_t n_lost;

        /* Only rdmad's own changes bring anything back, so that nothing turns up by surprise weeks later. */
        bool due;
        uint64_t changed_at;
        uint64_t saved; /* a hash of the file */
} Dropped;

/* After a failure, nothing is known to be lost. */
int dropped_load(Dropped *d, Error *error);
/* It moves the record in memory, so pointers into it go stale. */
int dropped_save(Dropped *d, Error *error);
void dropped_done(Dropped *d);

/* Before a batch runs. After a failure, nothing that it drops could be put back. */
int dropped_expect(Dropped *d, const Batch *batch, const Plan *plan, const Host *host, Error *error);
/* After it has run. */
int dropped_take_stock(Dropped *d, Error *error);
void dropped_count_commit(Dropped *d);

/* The address as it was before it was lost, or NULL. `target` and `value` are those of an address setting.
 */
const Belonging *dropped_find_address(const Dropped *d, const char *target, const char *value);

typedef enum PutBack {
        PUT_BACK_NOTHING,
        PUT_BACK_SOON, /* the kernel will take something in a moment */
        PUT_BACK_SOME, /* so the Host is out of date */
} PutBack;

/* While steps remain, only what has to be there before rdmad's own addresses comes back. */
PutBack dropped_put_back(Dropped *d, const Plan *plan, const Host *host, bool steps_remain);
