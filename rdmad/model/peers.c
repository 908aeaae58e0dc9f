/* SPDX-License-Identifier: MIT */

#include "model/peers.h"

static int compare_learned(const void *key, const void *item) {
        uint32_t wanted = *(const uint32_t *) key, found = ((const Learned *) item)->endpoint;

        return wanted < found ? -1 : wanted > found;
}

const Learned *learned_find(const Learned *learned, uint32_t n, uint32_t endpoint) {
        return n > 0 ? bsearch(&endpoint, learned, n, sizeof(Learned), compare_learned) : NULL;
}

Presence peers_presence(const Peers *peers, const Roster *roster, const Node *node) {
        size_t index = (size_t) (node - roster->nodes);

        if (!peers || index >= peers->n_presence || peers->presence[index] > PRESENCE_DOWN)
                return PRESENCE_UNKNOWN;
        return (Presence) peers->presence[index];
}

Learned peers_endpoint(const Peers *peers, const Roster *roster, const Endpoint *endpoint) {
        uint32_t index = (uint32_t) (endpoint - roster->endpoints);
        const Learned *learned = peers ? learned_find(peers->learned, peers->n_learned, index) : NULL;

        return learned ? *learned
                       : (Learned){ index, -1, endpoint->address, endpoint_gid(roster, endpoint) };
}
