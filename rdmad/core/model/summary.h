/* SPDX-License-Identifier: MIT */
#pragma once

/* The few facts by which nodes are compared. A summary travels in a probe's answer and in etcd, so its size
 * is bounded and what is read is validated. Unknown is NULL, -1 or the first value of an enum. */

#include "model/table.h"

#define SUMMARY_VERSION 1
#define SUMMARY_NETWORKS_MAX 32U /* a node's further networks are left out */
#define SUMMARY_TEXT_MAX 64U     /* bytes of printable ASCII */
#define SUMMARY_JSON_MAX 16384U  /* no summary is longer as compact JSON */

typedef struct SummaryNetwork {
        const char *name;
        int32_t mtu;           /* of RDMA, as `resolve` gives it */
        int32_t link_mtu;      /* of the netdev */
        RoceVersion roce;      /* of the GID in use */
        const char *gid_types; /* that its address has: "v2", or "v1,v2" */
        int32_t traffic_class;
        const char *firmware;
        int32_t speed; /* Mb/s */
} SummaryNetwork;

typedef struct Summary {
        const char *node;
        const char *configuration; /* the digest of the files in force */
        const char *table;         /* the digest of the rows */
        const char *kernel, *rdma_core;
        int64_t memlock; /* as configured, or what a unit named for it has if less; INT64_MAX if unlimited */
        int64_t hugepages; /* bytes */

        SummaryNetwork *networks;
        size_t n_networks;
} Summary;

/* `table` is a Report's, `configuration` is DaemonState.digest, and `rdma_core` is from summary_rdma_core().
 * The last two may be NULL. The result lives in the arena. */
Summary summary_build(const Spec *spec, const Host *host, const Table *table, const char *configuration,
                      const char *rdma_core, Arena *arena);

/* The release that this process's libibverbs belongs to, such as "44.0"; NULL if its name does not say. */
const char *summary_rdma_core(Arena *arena);

const SummaryNetwork *summary_network(const Summary *summary, const char *name);

json_t *summary_to_json(const Summary *summary);
/* -EBADMSG, or -EPROTONOSUPPORT for a later version. */
int summary_from_json(const json_t *json, Arena *arena, Summary *ret, Error *error);
