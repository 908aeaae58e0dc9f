/* SPDX-License-Identifier: MIT */
#pragma once

/* What only the daemon knows, kept under /run for rdmactl and for the daemon's next start. */

#include "model/network-status.h"
#include "plan/kind.h"

#define DAEMON_STATE_FILE RUN_DIRECTORY "/notes.json"

typedef enum ProblemCause {
        PROBLEM_UNKNOWN, /* the first release did not record it */
        PROBLEM_OTHER,
        PROBLEM_REBOOT_NEEDED,
        PROBLEM_DID_NOT_STICK,
        PROBLEM_CONFLICT,
} ProblemCause;

extern const Words problem_cause_words;

/* Why the engine has given up on a setting, for now or for good. */
typedef struct SettingProblem {
        const char *kind, *target, *reason;
        State state; /* in a snapshot only */
        ProblemCause cause;
} SettingProblem;

typedef struct DaemonState {
        uint32_t pid;
        const char *node;      /* the row that this node has found to be its own */
        const char *name;      /* what /etc/rdmad/node said when the files were read; may be "" */
        const char *digest;    /* of the files in force */
        bool on_trial;         /* those files are in SLOT_TRIAL, not in SLOT_CURRENT */
        const char *skipped;   /* why the file in /etc is not the one in force */
        const char *unwritten; /* why the files under /run cannot be kept up to date */
        int64_t confirm_by;    /* by now(); 0 unless an apply awaits its confirmation */
        bool etcd_synced;      /* the states of the watched nodes are being kept current */

        SettingProblem *problems;
        size_t n_problems;
} DaemonState;

/* Gives an empty state if the file cannot be read. */
void daemon_state_load(Arena *arena, DaemonState *ret);
json_t *daemon_state_to_json(const DaemonState *daemon_state);

ProblemCause problem_cause(const SettingProblem *problem);
const SettingProblem *daemon_state_find_problem(const DaemonState *daemon_state, const Kind *kind,
                                                const char *target);
