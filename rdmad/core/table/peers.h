/* SPDX-License-Identifier: MIT */
#pragma once

/* What has been learned of the other nodes, beyond what the file says. It is flat, like the roster that it
 * refers to, and needs libc alone. */

#include "table/roster.h"

typedef enum Presence {
        PRESENCE_UNKNOWN,
        PRESENCE_UP,
        PRESENCE_DOWN,
} Presence;

/* What has been observed of an endpoint, and takes the place of what the roster says. */
typedef struct Learned {
        uint32_t endpoint; /* an index into Roster.endpoints; they are in its order */
        int32_t lid;
        Address address, gid;
} Learned;

/* Of a peer, only what the file leaves open is kept: there may be a million of these. */
typedef struct PeerAddress { /* for an "auto" endpoint */
        uint32_t endpoint;
        Address address;
} PeerAddress;

typedef struct PeerPort { /* for an InfiniBand one */
        uint32_t endpoint;
        int32_t lid;
        Address gid;
} PeerPort;

typedef struct Peers {
        const uint8_t *presence; /* a Presence for each node of the roster, or for none */
        const PeerAddress *addresses;
        const PeerPort *ports;
        uint32_t n_presence, n_addresses, n_ports;
} Peers;

/* Searches an array of Learned, PeerAddress or PeerPort. NULL if the endpoint is not there. */
const void *find_by_endpoint(const void *items, uint32_t n, size_t size, uint32_t endpoint);
#define FIND_BY_ENDPOINT(items, n, endpoint) \
        ((__typeof__(items)) find_by_endpoint((items), (n), sizeof(*(items)), (endpoint)))

/* `peers` may be NULL. Where nothing has been learned, these give what the roster says. */
Presence peers_presence(const Peers *peers, const Roster *roster, const Node *node);
Learned peers_endpoint(const Peers *peers, const Roster *roster, const Endpoint *endpoint);
