/* SPDX-License-Identifier: MIT */
#pragma once

/* The rounds of rdmad-health: read what the daemon has published, sample, judge, store, and tell. */

#include "health/diary.h"
#include "health/sampler.h"
#include "helpers/health/archive.h"
#include "helpers/health/judge.h"
#include "helpers/health/reporter.h"

typedef struct Monitor {
        Host *host;
        Spec *spec;
        Diary diary;  /* with only those events that have yet to be stored */
        char *digest; /* of the spec's files */
        struct {
                uint64_t host, daemon_state, diary;
        } stamps;

        Sampler *sampler;
        uint64_t sampled, pruned; /* by now() */
        Arena *since_sample;      /* owns the next */
        Strings gone_down;        /* a port's name for each time that the daemon has seen it go down */

        HealthJudge judge;
        uint64_t latches_saved; /* a hash of them */
        bool is_first_of_boot;
        Archive archive;
        HealthReporter reporter;
        sd_event_source *timer, *watch;
} Monitor;

int monitor_start(Monitor *m, sd_event *event, Error *error);
void monitor_done(Monitor *m);
