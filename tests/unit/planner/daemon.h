/* SPDX-License-Identifier: MIT */
#pragma once

/* The real jobs and engine on the simulated node, with its files and its log in memory. */

#include "apply/job.h"

typedef struct Daemon {
        Arena *arena;
        sd_event *event;
        Applier applier;
        const char *etc, *tried, *in_force; /* the texts; `tried` is NULL outside a trial */

        bool force; /* of the last trial and its undoing */

        NamedValue *files;
        size_t n_files;
        const char **log;
        size_t n_log;

        unsigned n_changes, n_observations;
        bool settled;
        const char *failure;
} Daemon;

/* There is one at a time. */
Daemon *daemon_start(void) _nonnull_result_;
void daemon_stop(Daemon *daemon);

void daemon_log(Daemon *daemon, const char *format, ...) _printf_(2, 3);

/* Each runs until the engine has settled, and gives what failed, or NULL. */
const char *daemon_apply(Daemon *daemon, const char *text);
const char *daemon_try_and_undo(Daemon *daemon, const char *text);
/* It dies after that many turns of its event loop, and the next one goes back. */
const char *daemon_try_and_crash(Daemon *daemon, const char *text, unsigned turns);
/* The card with devlink parameters is taken out, and put in again. */
const char *daemon_see_hot_plug(Daemon *daemon);
const char *daemon_restart(Daemon *daemon);
