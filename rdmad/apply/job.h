/* SPDX-License-Identifier: MIT */
#pragma once

/* An apply, from the check of its files to its commit or its undoing.
 *
 *      IDLE → TRYING → (AWAITING) → COMMITTING → IDLE
 *                └──────────┴─────→ UNDOING ───→ IDLE */

#include <systemd/sd-event.h>

#include "apply/config-select.h"
#include "model/json.h"
#include "plan/kind.h"

typedef struct Manager Manager;

typedef enum JobState {
        JOB_IDLE,
        JOB_TRYING,
        JOB_AWAITING, /* its confirmation */
        JOB_COMMITTING,
        JOB_UNDOING,
} JobState;

typedef struct JobOptions {
        bool force;
        uint32_t confirm_seconds;
        bool dry_run;
        bool is_reload;   /* then a file that is missing or has no row for this node removes nothing */
        bool is_rollback; /* to the files before the last good ones */
} JobOptions;

typedef struct Job {
        JobState state;
        uint64_t id;
        uint64_t queued_id; /* of the reload that is to follow, or 0 */
        uint64_t latest_id;
        JobOptions options;
        Config trial;

        json_t *steps; /* that have changed something */
        char *failure;

        sd_event_source *confirm_timer;
        uint64_t confirm_by;
} Job;

int job_init(Manager *m);
void job_done(Job *job);

/* Each begins the job Job.id, which the signal JobFinished ends; a dry run only fails as its job would fail
 * to begin. They fail with -EALREADY during another job, -EINVAL for files that are invalid or refused,
 * -EBUSY for want of force, -ESRCH if there is nothing to confirm or to go back to, and -EIO for anything
 * else. */
int job_apply(Manager *m, const JobOptions *options, Error *error);
int job_confirm(Manager *m, const JobOptions *options, Error *error);
int job_rollback(Manager *m, const JobOptions *options, Error *error);
/* During another job, this one begins when that has ended, and has the id Job.queued_id. */
int job_reload(Manager *m, const JobOptions *options, Error *error);

/* At start-up, for an apply that an earlier daemon left unfinished. */
void job_resume_undo(Manager *m, bool force);

void job_note_change(Manager *m, const Attempt *attempt, const char *value);
/* The engine has settled. */
void job_advance(Manager *m, const char *failure);
