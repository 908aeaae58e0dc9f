/* SPDX-License-Identifier: MIT */
#pragma once

/* One probe on its way through the steps. No call blocks; the probe's state tells when it has ended. */

#include "ipc/channel.h"
#include "rdmactl/fabric/probe.h"

typedef struct ProbeSession {
        Probe *probe;
        struct rdma_event_channel *events;
        Arena *summaries; /* as in ProbeOptions */
        uint64_t begun_at, deadline;

        Channel channel;
        uint64_t retry_at; /* 0 unless it waits to connect again */
        unsigned n_retries;

        Message request; /* the one that awaits its reply */
        uint64_t sent_at;
        unsigned n_echoes;
        char *summary;
        uint32_t summary_size;
} ProbeSession;

void probe_session_begin(ProbeSession *s);
void probe_session_on_event(ProbeSession *s, const CmEvent *event);
void probe_session_on_completion(ProbeSession *s);
void probe_session_on_time(ProbeSession *s);

static inline uint64_t probe_session_wake_time(const ProbeSession *s) {
        return s->retry_at ?: s->deadline;
}
