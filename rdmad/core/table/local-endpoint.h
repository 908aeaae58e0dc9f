/* SPDX-License-Identifier: MIT */
#pragma once

/* This node's half of every path: its endpoints, and the routes that choose among them. It is flat, so the
 * daemon can write it out and librdmad can resolve from it. The layouts are part of the format of
 * /run/rdmad/table. */

#include "table/roster.h"

/* A port, with the GID and the address to send from. A number that is unknown is -1. */
typedef struct LocalEndpoint {
        char device[64];
        char netdev[16];
        char fault[192]; /* why it cannot be used; empty if it can */
        Prefix address;
        uint8_t link;    /* LinkType */
        uint8_t roce;    /* RoceVersion */
        uint8_t overlay; /* the netdev is a tunnel or the like, which may only borrow the address */
        Address gid;
        int32_t network; /* an index into Roster.networks; -1 for an address that the file does not name */
        uint32_t ifindex;
        int32_t port, gid_index, pkey_index, lid, mtu, traffic_class, numa_node;
} LocalEndpoint;

typedef struct LocalRoute {
        Prefix destination;
        uint8_t reserved[3];
        Address gateway, source;
        uint32_t ifindex, table, metric;
} LocalRoute;

typedef struct LocalRule {
        Prefix source;
        uint8_t reserved[3];
        uint32_t table, priority;
} LocalRule;

/* What is near a device. A text is empty if it is unknown, or has no room. */
typedef struct LocalAffinity {
        char device[64];
        char cpus[2048];
        char gpus[512]; /* PCI addresses, with commas between */
        char gpu_distance[8];
} LocalAffinity;

typedef struct LocalEndpoints {
        const LocalEndpoint *items; /* the networks' first, in their order */
        const LocalRoute *routes;
        const LocalRule *rules; /* in the order in which the kernel tries them */
        const LocalAffinity *affinities;
        uint32_t n, n_routes, n_rules, n_affinities;
} LocalEndpoints;

static inline const LocalAffinity *locals_find_affinity(const LocalEndpoints *locals, const char *device) {
        return FIND(affinity, locals->affinities, locals->n_affinities, streq(affinity->device, device));
}

static inline bool local_endpoint_is_usable(const LocalEndpoint *local) {
        return local->fault[0] == '\0';
}
