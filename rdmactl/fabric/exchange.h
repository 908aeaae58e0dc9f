/* SPDX-License-Identifier: MIT */
#pragma once

/* One probe on its way through the steps. No call blocks; the probe's state tells when it has ended. */

#include "ipc/channel.h"
#include "rdmactl/fabric/probe.h"

typedef struct Exchange {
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
} Exchange;

void exchange_begin(Exchange *x);
void exchange_on_event(Exchange *x, const CmEvent *event);
void exchange_on_completion(Exchange *x);
void exchange_on_time(Exchange *x);

static inline uint64_t exchange_wake_time(const Exchange *x) {
        return x->retry_at ?: x->deadline;
}
