/* SPDX-License-Identifier: MIT */
#pragma once

/* Real RDMA traffic to peers. A probe is one peer on one network. */

#include "base/clock.h"
#include "rdmactl/cli/view.h"

#define PROBE_TIMEOUT_SEC 8
#define PROBE_PARALLEL 64U
#define PROBE_PARALLEL_MAX 512U /* each has a descriptor */

/* In the order in which they are taken. */
typedef enum ProbeStep {
        PROBE_LINK,
        PROBE_ROUTE,
        PROBE_ADDRESS,
        PROBE_CONNECT,
        PROBE_SMALL,
        PROBE_FULL_MTU,
        PROBE_VERBS_CONNECT,
        PROBE_VERBS_SMALL,
        PROBE_VERBS_FULL_MTU,
        PROBE_SUMMARY, /* in place of all after PROBE_CONNECT */
} ProbeStep;

typedef enum ProbeState {
        PROBE_PENDING,
        PROBE_PASSED,
        PROBE_FAILED,
        PROBE_SKIPPED, /* there is no address to send to */
} ProbeState;

/* The likely cause of a failed probe. */
typedef enum ProbeCause {
        CAUSE_NONE,
        CAUSE_NO_ADDRESS,
        CAUSE_LINK_DOWN,
        CAUSE_NO_ROUTE,
        CAUSE_NO_NEIGHBOUR,
        CAUSE_NO_PATH_RECORD,
        CAUSE_DROPPED,
        CAUSE_NO_RESPONDER,
        CAUSE_STRANGER,
        CAUSE_BUSY,
        CAUSE_PROTOCOL,
        CAUSE_DATA_DROPPED,
        CAUSE_LARGE_DROPPED,
        CAUSE_MTU_MISMATCH,
        CAUSE_WRONG_PATH,
        CAUSE_LOCAL,
        CAUSE_REMOTE,
} ProbeCause;

extern const Words probe_step_words, cause_words;

typedef struct Probe {
        const char *peer, *network;
        Path path;

        ProbeState state;
        ProbeStep step; /* the last that was begun */
        ProbeCause cause;
        char evidence[256];  /* the event of rdma_cm, the completion status or the errno */
        uint32_t peer_mtu;   /* 0 if unknown */
        int64_t latency;     /* of the fastest round trip, in microseconds; -1 if unknown */
        const char *summary; /* JSON, as the peer sent it */
} Probe;

/* The probes of one peer are adjacent. */
typedef struct Probes {
        Probe *items;
        size_t n;
} Probes;

/* All zero is every other node, on every RDMA network that it shares with this one. */
typedef struct Selection {
        const char *peer; /* a name or an address */
        const char *role;
        Strings networks;
} Selection;

/* Whether the node has the role, if one is asked for; and whether any node has. */
bool selection_has(const Selection *selection, const Roster *roster, const Node *node);
int selection_check(const Selection *selection, const Spec *spec, Error *error);

/* Lists the probes, and takes the steps that need no traffic. There may be none. */
int probes_select(const View *view, const Selection *selection, Arena *arena, Probes *ret, Error *error);

typedef struct ProbeOptions {
        uint64_t timeout; /* for each probe */
        uint64_t end;     /* for all, by now(); 0 for none */
        size_t parallel;
        Arena *summaries; /* if set, fetch each peer's summary into it, and test nothing else */
} ProbeOptions;

#define PROBE_DEFAULTS .timeout = PROBE_TIMEOUT_SEC * USEC_PER_SEC, .parallel = PROBE_PARALLEL

/* Ends each probe that is pending, and shows progress on a terminal. The devices that it has used stay open
 * until the process ends. */
void probes_run(Probes *probes, const ProbeOptions *options);

void probe_fail(Probe *probe, ProbeCause cause, const char *format, ...) _printf_(3, 4);

/* For a probe that did not pass: the likely cause, and what to do about it. */
const char *probe_explain(const Probe *probe, Arena *arena);
/* "STEP failed: EVIDENCE", or "not probed". */
const char *probe_outcome(const Probe *probe, Arena *arena);
json_t *probe_to_json(const Probe *probe, Arena *arena);
