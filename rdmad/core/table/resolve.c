/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "model/spec.h"
#include "table/resolve.h"

typedef struct Search {
        const Resolver *resolver;
        int network; /* -1 for any */
        Paths *paths;
        const Outlet *faulty; /* the first that would have served */
        const Outlet *unroutable;
} Search;

static int search_begin(Search *s, const Resolver *resolver, const char *network, Paths *paths,
                        Error *error) {
        *s = (Search){
                .resolver = resolver,
                .network = network ? roster_find_network(resolver->roster, network) : -1,
                .paths = paths,
        };
        paths->n = 0;

        if (network && s->network < 0)
                return error_set(error, -EINVAL, "there is no network called \"%.255s\"", network);
        return 0;
}

static bool search_wants(const Search *s, const Outlet *outlet) {
        return s->network < 0 || outlet->network == s->network;
}

static const char *network_name(const Search *s, const Outlet *outlet) {
        const Roster *roster = s->resolver->roster;

        return outlet->network < 0 ? NULL : roster_string(roster, roster->networks[outlet->network].name);
}

static bool search_can_use(Search *s, const Outlet *outlet) {
        if (!outlet_is_usable(outlet) && !s->faulty)
                s->faulty = outlet;
        return outlet_is_usable(outlet);
}

static int report_fault(const Search *s, const char *peer, Error *error) {
        return error_set(error, -ENETDOWN, "the path to %s by %s is not ready: %s", peer,
                         network_name(s, s->faulty) ?: s->faulty->netdev, s->faulty->fault);
}

static void paths_insert(Paths *paths, size_t position, const Path *path) {
        if (paths->n == PATHS_MAX)
                return;

        memmove(&paths->items[position + 1], &paths->items[position], (paths->n - position) * sizeof(Path));
        paths->items[position] = *path;
        paths->n++;
}

static Path path_to_endpoint(const Search *s, const Outlet *outlet, const Node *peer,
                             const Endpoint *endpoint) {
        bool is_self = peer == s->resolver->self;
        Learned far = peers_endpoint(s->resolver->peers, s->resolver->roster, endpoint);

        return (Path){
                .outlet = outlet,
                .network = network_name(s, outlet),
                .peer = peer,
                .peer_address = is_self ? outlet->address.address : far.address,
                .peer_gid = is_self ? outlet->gid : far.gid,
                .peer_lid = is_self ? outlet->lid : far.lid,
        };
}

/* In the order of the networks, but the one with the address that was asked for comes first. */
static int search_networks(Search *s, const Node *peer, const Address *asked, Error *error) {
        const Roster *roster = s->resolver->roster;
        const char *name = roster_string(roster, peer->name);

        FOREACH(outlet, s->resolver->outlets.items, s->resolver->outlets.n) {
                if (outlet->network < 0 || !search_wants(s, outlet))
                        continue;

                const Endpoint *endpoint = node_endpoint(roster, peer, (size_t) outlet->network);
                if (!endpoint || !search_can_use(s, outlet))
                        continue;

                Path path = path_to_endpoint(s, outlet, peer, endpoint);
                paths_insert(s->paths, asked && address_equal(asked, &endpoint->address) ? 0 : s->paths->n,
                             &path);
        }

        if (s->paths->n > 0)
                return 0;
        if (s->faulty)
                return report_fault(s, name, error);
        if (!s->resolver->self)
                return error_set(error, -EHOSTUNREACH,
                                 "this node has no row, so it shares no network with %s", name);
        if (s->network >= 0)
                return error_set(error, -EHOSTUNREACH, "%s is no RDMA network that this node shares with %s",
                                 roster_string(roster, roster->networks[s->network].name), name);
        return error_set(error, -EHOSTUNREACH, "this node shares no RDMA network with %s", name);
}

/* The longest match. Of equals, one by the outlet's own netdev, to which a GID binds its traffic. */
static const OutletRoute *route_in_table(const Outlets *outlets, uint32_t table, const Outlet *outlet,
                                         const Address *peer) {
        const OutletRoute *best = NULL;

        FOREACH(route, outlets->routes, outlets->n_routes) {
                if (route->table != table || !prefix_contains(&route->destination, peer))
                        continue;

                if (!best || route->destination.length > best->destination.length ||
                    (route->destination.length == best->destination.length &&
                     route->ifindex == outlet->ifindex &&
                     (best->ifindex != outlet->ifindex || route->metric < best->metric)))
                        best = route;
        }
        return best;
}

/* NULL also if what is sent from the outlet's address would leave by another netdev. */
static const OutletRoute *route_from(const Outlets *outlets, const Outlet *outlet, const Address *peer) {
        FOREACH(rule, outlets->rules, outlets->n_rules) {
                if (!prefix_contains(&rule->source, &outlet->address.address))
                        continue;

                const OutletRoute *route = route_in_table(outlets, rule->table, outlet, peer);
                if (route)
                        return route->ifindex == outlet->ifindex ? route : NULL;
        }
        return NULL;
}

static bool path_has_gateway(const Path *path) {
        return path->route && address_is_set(&path->route->gateway);
}

/* Lower is better. From the top bit down: what counts most. */
static uint64_t path_cost(const Path *path) {
        const Outlet *outlet = path->outlet;
        const OutletRoute *route = path->route;

        if (!route)
                return outlet->overlay;

        const Address *next_hop = path_has_gateway(path) ? &route->gateway : &path->peer_address;
        uint64_t cost = 1U + UINT8_MAX - route->destination.length;

        cost = cost << 1 | outlet->overlay;
        cost = cost << 32 | route->metric;
        cost = cost << 1 | !prefix_contains(&outlet->address, next_hop);
        cost = cost << 1 | (outlet->network < 0);
        return cost << 1 | !address_equal(&route->source, &outlet->address.address);
}

/* A netdev with several addresses is still one path. */
static void paths_offer(Paths *paths, const Path *path) {
        size_t position = 0;

        FOREACH(other, paths->items, paths->n) {
                if (other->outlet->ifindex != path->outlet->ifindex)
                        continue;
                if (path_cost(other) <= path_cost(path))
                        return;

                paths->n--;
                memmove(other, other + 1, (size_t) (paths->items + paths->n - other) * sizeof(Path));
                break;
        }

        while (position < paths->n && path_cost(&paths->items[position]) <= path_cost(path))
                position++;
        paths_insert(paths, position, path);
}

static void try_outlet(Search *s, const Outlet *outlet, const Address *peer) {
        const Address *own = &outlet->address.address;
        Path path = { outlet, network_name(s, outlet), .peer_address = *peer, .peer_lid = -1 };

        if (!address_is_set(own) || address_is_link_local(own) != address_is_link_local(peer))
                return;

        if (address_equal(own, peer)) {
                path.peer_gid = outlet->gid;
                path.peer_lid = outlet->lid;
        } else {
                path.route = route_from(&s->resolver->outlets, outlet, peer);
                if (!path.route)
                        return;
                if (outlet->link == LINK_ROCE)
                        path.peer_gid = *peer;
        }

        if (path_has_gateway(&path) && (outlet->roce == ROCE_V1 || outlet->link == LINK_INFINIBAND))
                s->unroutable = outlet;
        else if (search_can_use(s, outlet))
                paths_offer(s->paths, &path);
}

static int search_routes(Search *s, const Address *peer, Error *error) {
        FOREACH(outlet, s->resolver->outlets.items, s->resolver->outlets.n)
                if (search_wants(s, outlet))
                        try_outlet(s, outlet, peer);

        if (s->paths->n > 0)
                return 0;
        if (s->faulty)
                return report_fault(s, ADDRESS_TEXT(peer), error);
        if (s->unroutable)
                return error_set(error, -EHOSTUNREACH,
                                 "%s is behind an IP router, which %s on %s cannot cross",
                                 ADDRESS_TEXT(peer), s->unroutable->roce ? "RoCE v1" : "InfiniBand",
                                 s->unroutable->netdev);
        return error_set(error, -EHOSTUNREACH, "no route to %s leaves by %s", ADDRESS_TEXT(peer),
                         s->network >= 0 ? "that network" : "an RDMA port");
}

int resolve_node(const Resolver *resolver, const Node *peer, const char *network, Paths *ret, Error *error) {
        Search s;
        int r;

        r = search_begin(&s, resolver, network, ret, error);
        return r < 0 ? r : search_networks(&s, peer, NULL, error);
}

int resolve(const Resolver *resolver, const char *peer, const char *network, Paths *ret, Error *error) {
        const Node *node;
        Address address;
        Search s;
        int r;

        if (address_parse(peer, &address) < 0) {
                node = roster_find_name(resolver->roster, peer);
                if (!node)
                        return error_set(error, -ENOENT,
                                         "no node is called \"%.255s\", and it is no address", peer);
                return resolve_node(resolver, node, network, ret, error);
        }

        r = search_begin(&s, resolver, network, ret, error);
        if (r < 0)
                return r;

        node = resolver->self ? roster_find_address(resolver->roster, &address) : NULL;
        return node ? search_networks(&s, node, &address, error) : search_routes(&s, &address, error);
}

static void explain_choice(const Path *path, char *text, size_t size) {
        if (path->peer)
                snprintf(text, size, "both nodes are on %s", path->network);
        else if (!path->route)
                snprintf(text, size, "the address is this node's own");
        else if (path_has_gateway(path))
                snprintf(text, size, "the route to %s goes by %s", PREFIX_TEXT(&path->route->destination),
                         ADDRESS_TEXT(&path->route->gateway));
        else
                snprintf(text, size, "%s is on the link", PREFIX_TEXT(&path->route->destination));
}

void path_explain(const Path *path, char *text, size_t size) {
        const Outlet *outlet = path->outlet;

        explain_choice(path, text, size);

        size_t n = strlen(text);
        if (outlet->link == LINK_ROCE)
                snprintf(text + n, size - n, "; GID %d is the RoCE v%d entry for %s on %s",
                         outlet->gid_index, outlet->roce == ROCE_V1 ? 1 : 2,
                         ADDRESS_TEXT(&outlet->address.address), outlet->netdev);
        else
                snprintf(text + n, size - n, "; GID %d is the %s port's own", outlet->gid_index,
                         outlet->link == LINK_IWARP ? "iWARP" : "InfiniBand");
}
