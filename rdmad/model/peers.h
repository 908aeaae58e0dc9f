/* SPDX-License-Identifier: MIT */
#pragma once

/* What has been learned of the other nodes, beyond what the file says. It is flat, like the roster that it
 * refers to, and needs libc alone. */

#include "model/roster.h"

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

typedef struct Peers {
        const uint8_t *presence; /* a Presence for each node of the roster, or for none */
        const Learned *learned;
        uint32_t n_presence, n_learned;
} Peers;

const Learned *learned_find(const Learned *learned, uint32_t n, uint32_t endpoint);

/* `peers` may be NULL. Where nothing has been learned, these give what the roster says. */
Presence peers_presence(const Peers *peers, const Roster *roster, const Node *node);
Learned peers_endpoint(const Peers *peers, const Roster *roster, const Endpoint *endpoint);
