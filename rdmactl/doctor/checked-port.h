/* SPDX-License-Identifier: MIT */
#pragma once

/* The ways by which RDMA traffic can leave the node: each configured network, and each port that no network
 * is on. The second kind gets a made-up network, so that one check serves both. */

#include "rdmactl/cli/view.h"
#include "rdmactl/doctor/finding.h"

typedef struct CheckedPort {
        Attachment at;
        const char *name; /* "mlx5_0/1", or without a port that of the network */
        bool configured;
        Severity severity; /* how much a fault on it matters: info for a spare port */
} CheckedPort;

typedef struct IdleVfs {
        const PciFunction *owner;
        const Device *first;
        size_t n;
} IdleVfs;

typedef struct CheckedPorts {
        CheckedPort *items;
        size_t n;
        IdleVfs *idle; /* these are not among the items */
        size_t n_idle;
} CheckedPorts;

CheckedPorts checked_ports_find(const View *view, Arena *arena);

/* For a link that no configured network is on. */
Attachment attachment_improvise(const View *view, const Link *link, LinkType type, Arena *arena);

static inline bool checked_is_active(const CheckedPort *checked) {
        return checked->at.port && checked->at.port->state == PORT_ACTIVE;
}

static inline bool checked_is_roce(const CheckedPort *checked) {
        return checked->at.port && checked->at.port->layer == LAYER_ETHERNET &&
               checked->at.network->link == LINK_ROCE;
}

/* Active, and more than a spare. */
static inline bool checked_is_used(const CheckedPort *checked) {
        return checked_is_active(checked) && checked->severity > SEVERITY_INFO;
}

const Gid *port_gid_at(const Port *port, uint32_t index);
