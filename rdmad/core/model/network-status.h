/* SPDX-License-Identifier: MIT */
#pragma once

/* A network as this node has it: where it is attached, and whether it can be used. */

#include "model/attachment.h"
#include "model/json.h"

/* From best to worst. */
typedef enum State {
        STATE_READY,
        STATE_DEGRADED, /* usable, but not as configured */
        STATE_WAITING,
        STATE_FAILED,
} State;

extern const Words state_words;

typedef struct Verdict {
        State state;
        const char *reason; /* NULL when ready */
} Verdict;

static inline bool state_is_usable(State state) {
        return state <= STATE_DEGRADED;
}

/* Keeps the worse of the two, and of equals the first. */
static inline void verdict_lower(Verdict *verdict, Verdict other) {
        if (other.state > verdict->state)
                *verdict = other;
}

typedef struct NetworkStatus {
        Attachment at;
        Verdict verdict;
} NetworkStatus;

/* Judges by what the kernel shows, and names the first thing missing between cable and GID. */
Verdict attachment_judge(const Attachment *at, const Host *host, Arena *arena);

json_t *network_status_to_json(const NetworkStatus *status);
