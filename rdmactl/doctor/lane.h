/* SPDX-License-Identifier: MIT */
#pragma once

/* The ways by which RDMA traffic can leave the node: each configured network, and each port that no network
 * is on. The second kind gets a made-up network, so that one check serves both. */

#include "rdmactl/doctor/doctor.h"

typedef struct Lane {
        Attachment at;
        const char *name; /* "mlx5_0/1", or without a port that of the network */
        bool configured;
        Severity stake; /* how much a fault on it matters: info for a spare port */
} Lane;

typedef struct Lanes {
        Lane *items;
        size_t n;
} Lanes;

Lanes lanes_find(const View *view, Arena *arena);

/* For a link that no configured network is on. */
Attachment attachment_improvise(const View *view, const Link *link, LinkType type, Arena *arena);

static inline bool lane_is_active(const Lane *lane) {
        return lane->at.port && lane->at.port->state == PORT_ACTIVE;
}

static inline bool lane_is_roce(const Lane *lane) {
        return lane->at.port && lane->at.port->layer == LAYER_ETHERNET &&
               lane->at.network->link == LINK_ROCE;
}

/* Active, and more than a spare. */
static inline bool lane_is_used(const Lane *lane) {
        return lane_is_active(lane) && lane->stake > SEVERITY_INFO;
}

const Gid *port_gid_at(const Port *port, uint32_t index);
