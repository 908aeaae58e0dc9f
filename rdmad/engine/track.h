/* SPDX-License-Identifier: MIT */
#pragma once

/* What the engine remembers of each setting between observations, so that it neither loops on a step that
 * fails nor fights a rival. The clock is passed in. */

#include "plan/daemon-state.h"
#include "plan/plan.h"

#define CONFLICT_REVERTS 3

typedef struct Track {
        const Kind *kind;
        char *target;
        int64_t instance;

        bool reached;   /* this instance has had the wanted value, so a difference is drift */
        unsigned tries; /* since the engine last came to rest */

        bool failed;
        Error failure;
        bool did_not_stick; /* the step succeeded too often, to no effect */
        uint64_t retry_at, backoff;

        uint64_t reverts[CONFLICT_REVERTS]; /* newest first */
        bool conflict;
        uint64_t excused_until; /* the next difference before then is of rdmad's own making */
        uint64_t resting_until; /* after a step that recurs */
} Track;

typedef struct Tracker {
        Track *tracks;
        size_t n_tracks;
        Map positions; /* of the tracks, by kind and target; it has an arena of its own */
} Tracker;

void tracker_clear(Tracker *tracker);

/* Starts afresh if the target has been made anew. Earlier pointers to tracks go stale. */
Track *tracker_get(Tracker *tracker, const Kind *kind, const char *target, int64_t instance);

/* Whether the engine has given up on it, for now. */
bool track_is_stopped(const Track *track, uint64_t now);

/* Counts one more try. After too many it stops the track, says why in `error`, and returns false. */
bool track_begin(Track *track, const Step *step, uint64_t now, Error *error);

/* Records a failure, and returns whether its reason is new. */
bool track_fail(Track *track, const char *reason, uint64_t now);

/* A step of this kind has remade links or devices, which may undo the settings of later kinds. */
void tracker_excuse(Tracker *tracker, const Kind *kind, uint64_t now);

/* Call it when the engine has nothing more to run in this plan. */
void tracker_settle(Tracker *tracker, const Plan *plan, uint64_t now);

void tracker_list_problems(const Tracker *tracker, Arena *arena, DaemonState *daemon_state);
