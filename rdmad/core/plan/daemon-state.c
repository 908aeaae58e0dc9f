/* SPDX-License-Identifier: MIT */

#include "plan/daemon-state.h"
#include "model/record.h"

#define DAEMON_STATE_VERSION 1

DEFINE_WORDS(problem_cause_words, NULL, "other", "reboot-needed", "did-not-stick", "conflict");

static const Field problem_fields[] = {
        FIELD(SettingProblem, kind, NAME),
        FIELD(SettingProblem, target, NAME),
        FIELD(SettingProblem, reason, NAME),
        FIELD_WORD(SettingProblem, cause, problem_cause_words),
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
        FIELD_LIST_AS("troubles", DaemonState, problems, n_problems, problem_fields),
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

/* The first release stored no cause, so for its files the cause is read from the reason's words. */
ProblemCause problem_cause(const SettingProblem *problem) {
        if (problem->cause != PROBLEM_UNKNOWN)
                return problem->cause;
        return startswith(problem->reason, "reboot needed")   ? PROBLEM_REBOOT_NEEDED
               : startswith(problem->reason, "did not stick") ? PROBLEM_DID_NOT_STICK
               : startswith(problem->reason, "conflict: ")    ? PROBLEM_CONFLICT
                                                              : PROBLEM_OTHER;
}

const SettingProblem *daemon_state_find_problem(const DaemonState *daemon_state, const Kind *kind,
                                                const char *target) {
        return FIND(problem, daemon_state->problems, daemon_state->n_problems,
                    streq(problem->kind, kind->name) && streq(problem->target, target));
}
