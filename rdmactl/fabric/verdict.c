/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "rdmactl/fabric/probe.h"

DEFINE_WORDS(probe_step_words, [PROBE_LINK] = "link", [PROBE_ROUTE] = "route", [PROBE_ADDRESS] = "address",
             [PROBE_CONNECT] = "connect", [PROBE_SMALL] = "small", [PROBE_FULL_MTU] = "full-mtu",
             [PROBE_VERBS_CONNECT] = "verbs-connect", [PROBE_VERBS_SMALL] = "verbs-small",
             [PROBE_VERBS_FULL_MTU] = "verbs-full-mtu", [PROBE_SUMMARY] = "summary");

DEFINE_WORDS(cause_words, [CAUSE_NO_ADDRESS] = "no-address", [CAUSE_LINK_DOWN] = "link-down",
             [CAUSE_NO_ROUTE] = "no-route", [CAUSE_NO_NEIGHBOUR] = "no-neighbour",
             [CAUSE_NO_PATH_RECORD] = "no-path-record", [CAUSE_DROPPED] = "rdma-dropped",
             [CAUSE_NO_RESPONDER] = "no-responder", [CAUSE_STRANGER] = "not-in-table", [CAUSE_BUSY] = "busy",
             [CAUSE_PROTOCOL] = "protocol", [CAUSE_DATA_DROPPED] = "data-dropped",
             [CAUSE_LARGE_DROPPED] = "large-dropped", [CAUSE_MTU_MISMATCH] = "mtu-mismatch",
             [CAUSE_WRONG_PATH] = "wrong-path", [CAUSE_LOCAL] = "local", [CAUSE_REMOTE] = "remote");

void probe_fail(Probe *probe, ProbeCause cause, const char *format, ...) {
        va_list ap;

        probe->state = PROBE_FAILED;
        probe->cause = cause;

        va_start(ap, format);
        (void) vsnprintf(probe->evidence, sizeof(probe->evidence), format, ap);
        va_end(ap);
}

static const char *explain_dropped(const LocalEndpoint *local) {
        if (local->roce == ROCE_V2)
                return "the address resolves, but RDMA gets no answer: a firewall or a switch drops UDP port "
                       "4791, or the peer has no RDMA device there or has just gone down";
        if (local->roce == ROCE_V1)
                return "the address resolves, but RDMA gets no answer: the peer may lack RoCE v1 or an RDMA "
                       "device there, or has just gone down";
        return "the address resolves, but RDMA gets no answer: check the peer's port, and the partition or "
               "firewall between the two";
}

/* No text names the peer, so that peers with one fault can be listed together. */
const char *probe_explain(const Probe *probe, Arena *arena) {
        const LocalEndpoint *local = probe->path.local;

        switch (probe->cause) {
        case CAUSE_NONE:
                return NULL;
        case CAUSE_NO_ADDRESS:
                return local->link == LINK_INFINIBAND
                               ? "InfiniBand without a known IP address cannot be probed"
                               : "the peer's address is \"auto\", and has not been learned from etcd";
        case CAUSE_LINK_DOWN:
                return "this node's end of the network is not usable; see rdmactl status";
        case CAUSE_NO_ROUTE:
                return arena_printf(arena,
                                    "no usable route leaves by %s; check the network's prefix, gateway "
                                    "and routes",
                                    local->netdev);
        case CAUSE_NO_NEIGHBOUR:
                return "nothing answers for the address: the peer is down or lacks it, or its cable, VLAN or "
                       "gateway is at fault";
        case CAUSE_NO_PATH_RECORD:
                return "rdma_cm finds no path; on InfiniBand, check the subnet manager and the partition";
        case CAUSE_DROPPED:
                return explain_dropped(local);
        case CAUSE_NO_RESPONDER:
                return "RDMA reaches the peer, but nothing listens: rdmad-probe.service is not running there";
        case CAUSE_STRANGER:
                return "the peer's table does not have these two addresses on one network; give both nodes "
                       "the same file";
        case CAUSE_BUSY:
                return "the peer's responder is full of other probes; try again";
        case CAUSE_PROTOCOL:
                return "the answer is damaged, or is from another program or another version of rdmad";
        case CAUSE_DATA_DROPPED:
                return "the connection is made, but its data is lost: check the traffic class and PFC along "
                       "the path";
        case CAUSE_LARGE_DROPPED:
                return arena_printf(arena,
                                    "small packets pass and those of %d bytes are lost: a switch or "
                                    "router on the path has a smaller MTU",
                                    local->mtu);
        case CAUSE_MTU_MISMATCH:
                return arena_printf(arena,
                                    "the RDMA MTU is %d here and %u on the peer; give both the same mtu",
                                    local->mtu, probe->peer_mtu);
        case CAUSE_WRONG_PATH:
                return arena_printf(arena,
                                    "rdma_cm works, but plain verbs with GID %d of %s do not: check the "
                                    "RoCE version and traffic class of both nodes with rdmactl compare",
                                    local->gid_index, local->device);
        case CAUSE_LOCAL:
                return "this process cannot use RDMA; see rdmactl doctor";
        case CAUSE_REMOTE:
                return "the peer's responder gave up; see journalctl -u rdmad-probe there";
        }
        abort();
}

const char *probe_outcome(const Probe *probe, Arena *arena) {
        if (probe->state != PROBE_FAILED)
                return probe->state == PROBE_PASSED ? "passed" : "not probed";

        return arena_printf(arena, "%s failed: %s", word_of(&probe_step_words, probe->step),
                            probe->evidence);
}

json_t *probe_to_json(const Probe *probe, Arena *arena) {
        const LocalEndpoint *local = probe->path.local;
        bool failed = probe->state == PROBE_FAILED;

        return JSON_OF({ "peer", json_text(probe->peer) }, { "network", json_text(probe->network) },
                       { "ok", probe->state == PROBE_SKIPPED ? json_null() : json_boolean(!failed) },
                       { "failed_step", json_text(failed ? word_of(&probe_step_words, probe->step) : NULL) },
                       { "latency_us", json_count(probe->latency) },
                       { "cause", json_word(&cause_words, probe->cause) },
                       { "evidence", json_text(failed ? probe->evidence : NULL) },
                       { "reason", json_text(probe_explain(probe, arena)) },
                       { "peer_address", json_address(&probe->path.peer_address) },
                       { "path_mtu", json_count(local->mtu) },
                       { "peer_mtu", json_number_or_null(probe->peer_mtu > 0, probe->peer_mtu) });
}
