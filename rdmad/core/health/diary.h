/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon has done lately. It tells rdmad-health which link downs are rdmad's own, and brings the
 * daemon's events into the store, which everyone can read. */

#include "base/clock.h"
#include "base/paths.h"
#include "model/event.h"

#define DIARY_FILE RUN_DIRECTORY "/diary.json"
/* A driver may report the loss of its link a moment after the call that caused it has returned. */
#define DISTURBANCE_AFTERMATH (1500 * USEC_PER_MSEC)

typedef struct Disturbance {
        const char *target;  /* a link or a PCI function */
        int64_t from, until; /* by now(); `until` is -1 while the step runs */
} Disturbance;

typedef struct Diary {
        Arena *arena;
        HistoryEvent *events;
        size_t n_events;
        Disturbance *disturbances;
        size_t n_disturbances;
        bool unsaved;
} Diary;

/* Gives an empty one if the file cannot be read. */
Diary diary_load(void);
void diary_done(Diary *diary);

/* For a reader that has stored them. */
void diary_drop_events(Diary *diary);
/* Drops the oldest entries if there are many. With `to_disk`, writes the file if anything is new. */
int diary_keep(Diary *diary, bool to_disk, Error *error);

/* Also logs the event, as one of rdmad's own. `network` may be NULL. */
void diary_note(Diary *diary, int level, const char *id, const char *network, const char *format, ...)
        _printf_(5, 6);

void diary_begin_disturbance(Diary *diary, const char *target);
void diary_end_disturbances(Diary *diary);

/* Whether a step was disturbing one of the targets at some point of that time. */
bool diary_covers(const Diary *diary, const Strings *targets, uint64_t from, uint64_t until);
/* When the aftermath of the last step ends, or 0. */
uint64_t diary_calm_from(const Diary *diary);
