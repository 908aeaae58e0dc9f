/* SPDX-License-Identifier: MIT */

#include "plan/daemon-state.h"
#include "model/record.h"

#define DAEMON_STATE_VERSION 1

static const Field problem_fields[] = {
        FIELD(SettingProblem, kind, NAME),
        FIELD(SettingProblem, target, NAME),
        FIELD(SettingProblem, reason, NAME),
        {},
};

static const Field daemon_state_fields[] = {
        FIELD(DaemonState, pid, U32),
        FIELD(DaemonState, node, TEXT),
        FIELD(DaemonState, name, TEXT),
        FIELD(DaemonState, digest, TEXT),
        FIELD(DaemonState, on_trial, BOOL),
        FIELD(DaemonState, skipped, TEXT),
        FIELD(DaemonState, unwritten, TEXT),
        FIELD(DaemonState, confirm_by, I64),
        FIELD(DaemonState, etcd_synced, BOOL),
        FIELD_LIST_AS("troubles", DaemonState, problems, problem_fields),
        {},
};

void daemon_state_load(Arena *arena, DaemonState *ret) {
        DaemonState daemon_state = {};
        Error error;

        *ret = record_load(daemon_state_fields, DAEMON_STATE_FILE, DAEMON_STATE_VERSION, arena,
                           &daemon_state, &error) < 0
                       ? (DaemonState){}
                       : daemon_state;
}

json_t *daemon_state_to_json(const DaemonState *daemon_state) {
        return record_to_versioned_json(daemon_state_fields, daemon_state, DAEMON_STATE_VERSION);
}

const char *daemon_state_find_problem(const DaemonState *daemon_state, const Kind *kind,
                                      const char *target) {
        FOREACH(problem, daemon_state->problems, daemon_state->n_problems)
                if (streq(problem->kind, kind->name) && streq(problem->target, target))
                        return problem->reason;
        return NULL;
}
