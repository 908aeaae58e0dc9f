/* SPDX-License-Identifier: MIT */

#include "table/peers.h"

static int compare_endpoints(const void *key, const void *item) {
        uint32_t wanted = *(const uint32_t *) key, found = *(const uint32_t *) item;

        return wanted < found ? -1 : wanted > found;
}

const void *find_by_endpoint(const void *items, uint32_t n, size_t size, uint32_t endpoint) {
        return n > 0 ? bsearch(&endpoint, items, n, size, compare_endpoints) : NULL;
}

Presence peers_presence(const Peers *peers, const Roster *roster, const Node *node) {
        size_t index = (size_t) (node - roster->nodes);

        if (!peers || index >= peers->n_presence || peers->presence[index] > PRESENCE_DOWN)
                return PRESENCE_UNKNOWN;
        return (Presence) peers->presence[index];
}

Learned peers_endpoint(const Peers *peers, const Roster *roster, const Endpoint *endpoint) {
        uint32_t index = (uint32_t) (endpoint - roster->endpoints);
        Learned known = { index, -1, endpoint->address, endpoint_gid(roster, endpoint) };

        if (!peers)
                return known;

        const PeerAddress *address = FIND_BY_ENDPOINT(peers->addresses, peers->n_addresses, index);
        if (address) {
                known.address = address->address;
                if (roster->networks[endpoint->network].link == LINK_ROCE)
                        known.gid = address->address;
        }

        const PeerPort *port = FIND_BY_ENDPOINT(peers->ports, peers->n_ports, index);
        if (port) {
                known.lid = port->lid;
                known.gid = port->gid;
        }
        return known;
}
