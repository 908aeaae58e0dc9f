/* SPDX-License-Identifier: MIT */

#include "table/roster.h"
#include "table/roster-hash.h"

/* The node in a slot of a hash table, or NULL. The slot's number wraps around. */
static const Node *node_in_slot(const Roster *roster, const uint32_t *table, uint32_t size, uint64_t slot) {
        uint32_t entry = size > 0 ? table[slot & (size - 1)] : 0;

        return entry > 0 ? &roster->nodes[entry - 1] : NULL;
}

const Node *roster_find_name(const Roster *roster, const char *name) {
        for (uint64_t slot = roster_hash_name(name);; slot++) {
                const Node *node = node_in_slot(roster, roster->by_name, roster->n_by_name, slot);

                if (!node || ascii_equal_in_any_case(roster_string(roster, node->name), name))
                        return node;
        }
}

static bool node_has_address(const Roster *roster, const Node *node, const Address *address) {
        for (uint32_t i = 0; i < node->n_endpoints; i++)
                if (address_equal(&roster->endpoints[node->first_endpoint + i].address, address))
                        return true;
        return false;
}

const Node *roster_find_address(const Roster *roster, const Address *address) {
        /* The empty address would match any endpoint that is not static. */
        if (!address_is_set(address))
                return NULL;

        for (uint64_t slot = roster_hash_address(address);; slot++) {
                const Node *node = node_in_slot(roster, roster->by_address, roster->n_by_address, slot);

                if (!node || node_has_address(roster, node, address))
                        return node;
        }
}

const Node *roster_find(const Roster *roster, const char *name_or_address) {
        Address address;

        if (address_parse(name_or_address, &address) >= 0)
                return roster_find_address(roster, &address);
        return roster_find_name(roster, name_or_address);
}

int roster_find_network(const Roster *roster, const char *name) {
        for (uint32_t i = 0; i < roster->n_networks; i++)
                if (ascii_equal_in_any_case(roster_string(roster, roster->networks[i].name), name))
                        return (int) i;
        return -ENOENT;
}

bool node_has_role(const Roster *roster, const Node *node, const char *role) {
        PACKED_FOREACH(own, roster_string(roster, node->roles))
                if (ascii_equal_in_any_case(own, role))
                        return true;
        return false;
}

const Endpoint *node_endpoint(const Roster *roster, const Node *node, size_t network) {
        for (uint32_t i = 0; i < node->n_endpoints; i++)
                if (roster->endpoints[node->first_endpoint + i].network == network)
                        return &roster->endpoints[node->first_endpoint + i];
        return NULL;
}

Address endpoint_gid(const Roster *roster, const Endpoint *endpoint) {
        if (endpoint->gid > 0)
                return roster->gids[endpoint->gid - 1];

        return roster->networks[endpoint->network].link == LINK_ROCE ? endpoint->address : (Address){};
}
