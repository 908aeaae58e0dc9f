/* SPDX-License-Identifier: MIT */

#include <net/if.h>

#include "host/reach.h"
#include "host/route.h"

/* Only a few peers are looked up, so that the cost does not grow with the cluster. */
#define PEERS_MAX 4U
#define ROWS_MAX 64U

typedef struct Peers {
        Address items[PEERS_MAX];
        size_t n;
} Peers;

static Peers choose_peers(const Spec *spec, const NetworkSpec *network, const Prefix *own) {
        const Roster *roster = &spec->roster;
        size_t self = (size_t) (spec->self - roster->nodes), n_rows = MIN(roster->n_nodes, ROWS_MAX);
        Peers peers = {};

        for (size_t i = 1; i < n_rows && peers.n < PEERS_MAX; i++) {
                const Node *node = &roster->nodes[(self + i * roster->n_nodes / n_rows) % roster->n_nodes];
                const Endpoint *endpoint = node_endpoint(roster, node, (size_t) (network - spec->networks));

                if (endpoint && address_is_set(&endpoint->address) &&
                    (prefix_contains(own, &endpoint->address) || address_is_set(&network->gateway)))
                        peers.items[peers.n++] = endpoint->address;
        }

        /* Where the file gives no peer's address, the next one in the subnet stands in. */
        Address next = own->address;
        next.bytes[sizeof(next.bytes) - 1] ^= own->length + 1 == address_bits(&next) ? 1 : 3;
        if (peers.n == 0 && prefix_contains(own, &next))
                peers.items[peers.n++] = next;
        return peers;
}

/* rdmad's own tables, whose number is also the metric, serve only sockets bound to the address. */
static bool has_subnet_route(const Host *host, const Link *link, const Prefix *own) {
        Prefix subnet = prefix_masked(&own->address, own->length);

        FOREACH(route, host->routes, host->n_routes)
                if (prefix_equal(&route->destination, &subnet) && streq(route->netdev, link->name) &&
                    route->metric != route->table)
                        return true;
        return own->length == address_bits(&own->address);
}

static void try_peers(Host *host, const Link *link, LinkAddress *own, const Peers *peers) {
        size_t lost = 0;

        FOREACH(peer, peers->items, peers->n) {
                char name[IF_NAMESIZE];
                uint32_t ifindex = 0;
                Error error;
                int r;

                /* The routes of a VRF serve only sockets bound to its links. */
                r = route_look_up(&own->prefix.address, peer, link->master ? link->ifindex : 0, &ifindex,
                                  &error);
                if (r >= 0 && (ifindex == 0 || ifindex == link->ifindex))
                        continue;

                lost += r < 0 || own->lacks_route;
                if (r < 0)
                        own->detour = arena_printf(host->arena, "the kernel has no route from %s to %s",
                                                   ADDRESS_TEXT(&own->prefix.address), ADDRESS_TEXT(peer));
                else
                        own->detour = arena_printf(
                                host->arena, "packets from %s to %s would leave by %s, not by %s",
                                ADDRESS_TEXT(&own->prefix.address), ADDRESS_TEXT(peer),
                                if_indextoname(ifindex, name) ?: "another link", link->name);
        }
        own->cut_off = lost > 0 && lost == peers->n;
}

static bool is_own_address(const NetworkSpec *network, const Address *address) {
        return network->addressing == ADDRESSING_STATIC ? address_equal(&network->address, address)
                                                        : network->addressing == ADDRESSING_AUTO &&
                                                                  prefix_contains(&network->subnet, address);
}

static void observe_link(Host *host, const Spec *spec, const NetworkSpec *network, const Link *link) {
        FOREACH(own, link->addresses, link->n_addresses) {
                if (own->state != ADDRESS_USABLE || !is_own_address(network, &own->prefix.address))
                        continue;

                Peers peers = choose_peers(spec, network, &own->prefix);
                own->lacks_route = !has_subnet_route(host, link, &own->prefix);
                try_peers(host, link, own, &peers);
                return;
        }
}

void reach_observe(Host *host, const Spec *spec) {
        if (spec->self)
                FOREACH(network, spec->networks, spec->n_networks)
                        if (network->joined)
                                FOREACH(link, host->links, host->n_links)
                                        if (link->in_scope && link->up && link->carrier)
                                                observe_link(host, spec, network, link);
}
