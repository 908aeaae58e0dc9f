/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>
#include <stdio.h>

#include "model/local-endpoint.h"

#define ROCE_HEADROOM 96 /* what the kernel takes off a netdev's MTU */
#define RDMA_MTU_MIN 256
#define PKEY_BASE_MASK 0x7fffU
#define MAIN_RULE_PRIORITY 32766

#define SET_TEXT(array, ...) ((void) snprintf((array), sizeof(array), __VA_ARGS__))

typedef struct Builder {
        const Host *host;
        Arena *arena;
        LocalEndpoint *items;
        size_t n;
} Builder;

/* A port's MTU follows its own netdev. A VLAN on it, or a network that shares it, may carry less. */
static int32_t path_mtu(const Host *host, const Attachment *at, const Link *link) {
        const Link *own = host_link(host, at->port->netdev);
        int32_t mtu = at->port->mtu;

        if (at->network->link != LINK_ROCE || !link || !own)
                return mtu;

        uint32_t limit = MIN(link->mtu, at->network->mtu ?: UINT32_MAX);
        while (limit < own->mtu && mtu > RDMA_MTU_MIN && (uint32_t) mtu + ROCE_HEADROOM > limit)
                mtu /= 2;
        return mtu;
}

static int32_t pkey_index(const Attachment *at) {
        if (at->network->link == LINK_IWARP)
                return -1;
        if (at->pkey)
                return (int32_t) at->pkey->index;
        return at->network->pkey ? -1 : 0;
}

static bool link_is_overlay(const Link *link) {
        return link->kind && !link_is_bond(link) && link->vlan < 0 && link->pkey < 0;
}

static void fill_port(LocalEndpoint *local, const Host *host, const Attachment *at, const Link *link) {
        SET_TEXT(local->device, "%s", at->device->name);
        local->port = (int32_t) at->port->number;
        local->numa_node = at->device->numa_node;
        local->lid = at->port->lid > 0 ? at->port->lid : -1;
        local->mtu = path_mtu(host, at, link);
        local->pkey_index = pkey_index(at);

        if (!at->gid)
                return;

        local->gid = at->gid->gid;
        local->gid_index = (int32_t) at->gid->index;
        if (at->network->link == LINK_ROCE)
                local->roce = at->gid->version ?: ROCE_V1;
}

static LocalEndpoint *add_local(Builder *b, const Attachment *at, int network) {
        LocalEndpoint *local = ARENA_APPEND(b->arena, b->items, b->n);
        const Link *link = host_link(b->host, at->netdev);

        local->network = network;
        local->link = (uint8_t) at->network->link;
        local->address = at->address;
        local->traffic_class = network_tos(at->network);
        local->port = local->gid_index = local->pkey_index = -1;
        local->lid = local->mtu = local->numa_node = -1;
        SET_TEXT(local->netdev, "%s", at->netdev ?: "");

        if (link) {
                local->ifindex = link->ifindex;
                local->overlay = link_is_overlay(link);
        }
        if (at->port)
                fill_port(local, b->host, at, link);
        return local;
}

static bool is_on_a_network(const Builder *b, const Link *link, const Address *address) {
        return FIND(local, b->items, b->n,
                    local->network >= 0 && local->ifindex == link->ifindex &&
                            address_equal(&local->address.address, address));
}

/* An address that no network names is treated as a network of its own. */
static void add_address(Builder *b, const Device *device, const Port *port, const Gid *gid, const Link *link,
                        const LinkAddress *entry) {
        NetworkSpec network = network_new(NULL, port_link_type(device, port));

        network.pkey = link->parent && link->pkey > 0 ? (uint16_t) link->pkey : 0;
        Attachment at = {
                .network = &network,
                .base = link->name,
                .netdev = link->name,
                .trunk = link->name,
                .device = device,
                .port = port,
                .address = entry->prefix,
                .gid = gid,
                .pkey = network.pkey ? port_find_pkey(port, (uint16_t) network.pkey) : NULL,
        };

        if (is_on_a_network(b, link, &entry->prefix.address))
                return;

        LocalEndpoint *local = add_local(b, &at, -1);
        if (!link->up || !link->carrier)
                SET_TEXT(local->fault, "%s %s", link->name, link->up ? "has no carrier" : "is down");
        else if (port->state != PORT_ACTIVE)
                SET_TEXT(local->fault, "%s port %u is not active", device->name, port->number);
        else if (entry->state != ADDRESS_USABLE)
                SET_TEXT(local->fault, "its address on %s is %s", link->name,
                         word_of(&address_state_words, entry->state));
}

/* A GID may be for a netdev of the same name in another namespace, so ours must have its address. */
static void add_roce_port(Builder *b, const Device *device, const Port *port) {
        FOREACH(gid, port->gids, port->n_gids) {
                const Link *link = host_link(b->host, gid->netdev ?: port->netdev);
                const LinkAddress *entry = link ? link_address(link, &gid->gid) : NULL;

                if (entry && port_find_gid(port, &gid->gid, ROCE_UNSET, link->name) == gid)
                        add_address(b, device, port, gid, link, entry);
        }
}

/* On InfiniBand and iWARP, one GID stands for every address. */
static void add_plain_port(Builder *b, const Device *device, const Port *port) {
        const Link *own = port_link(b->host, device, port);

        if (!own || port->n_gids == 0)
                return;

        FOREACH(link, own->stack->links, own->stack->n_links)
                if (link_rests_on(*link, own))
                        FOREACH(entry, (*link)->addresses, (*link)->n_addresses)
                                add_address(b, device, port, &port->gids[0], *link, entry);
}

static void copy_routes(LocalEndpoints *locals, const Host *host, Arena *arena) {
        LocalRoute *routes = arena_alloc(arena, host->n_routes * sizeof(LocalRoute));

        FOREACH(route, host->routes, host->n_routes) {
                const Link *link = host_link(host, route->netdev);

                routes[locals->n_routes++] = (LocalRoute){
                        .destination = route->destination,
                        .gateway = route->gateway,
                        .source = route->source,
                        .ifindex = link ? link->ifindex : 0,
                        .table = route->table,
                        .metric = route->metric,
                };
        }
        locals->routes = routes;
}

static int compare_rules(const void *a, const void *b) {
        const LocalRule *x = a, *y = b;

        if (x->priority != y->priority)
                return x->priority < y->priority ? -1 : 1;
        return memcmp(x, y, sizeof(*x));
}

static void copy_rules(LocalEndpoints *locals, const Host *host, Arena *arena) {
        static const int families[] = { AF_INET, AF_INET6 };
        LocalRule *rules = arena_alloc(arena, (host->n_rules + ELEMENTSOF(families)) * sizeof(LocalRule));

        FOREACH(rule, host->rules, host->n_rules)
                rules[locals->n_rules++] = (LocalRule){ .source = rule->source,
                                                        .table = rule->table,
                                                        .priority = rule->priority };

        /* A Host lists only the rules that name a source. */
        FOREACH(family, families, ELEMENTSOF(families))
                rules[locals->n_rules++] = (LocalRule){
                        .source.address = address_from_raw(*family, &(Address){}),
                        .table = RT_TABLE_MAIN,
                        .priority = MAIN_RULE_PRIORITY,
                };

        qsort(rules, locals->n_rules, sizeof(LocalRule), compare_rules);
        locals->rules = rules;
}

static void copy_affinities(LocalEndpoints *locals, const Host *host, Arena *arena) {
        LocalAffinity *all = NULL;
        size_t n = 0;

        FOREACH(device, host->devices, host->n_devices) {
                if ((!device->cpus && device->gpus.n == 0) ||
                    !FIND(local, locals->items, locals->n, streq(local->device, device->name)))
                        continue;

                LocalAffinity *near = ARENA_APPEND(arena, all, n);
                const char *gpus = strings_join(arena, &device->gpus, ",");

                SET_TEXT(near->device, "%s", device->name);
                SET_TEXT(near->cpus, "%s",
                         device->cpus && strlen(device->cpus) < sizeof(near->cpus) ? device->cpus : "");
                SET_TEXT(near->gpus, "%s", strlen(gpus) < sizeof(near->gpus) ? gpus : "");
                SET_TEXT(near->gpu_distance, "%s", word_of(&distance_words, device->gpu_distance) ?: "");
        }

        locals->affinities = all;
        locals->n_affinities = (uint32_t) n;
}

LocalEndpoints local_endpoints_build(const Roster *roster, const NetworkStatus *statuses, size_t n_statuses,
                                     const Host *host, Arena *arena) {
        Builder b = { .host = host, .arena = arena };

        FOREACH(status, statuses, n_statuses) {
                if (status->at.network->link == LINK_IP)
                        continue;

                LocalEndpoint *local = add_local(&b, &status->at,
                                                 roster_find_network(roster, status->at.network->name));
                if (!state_is_usable(status->verdict.state))
                        SET_TEXT(local->fault, "%s", status->verdict.reason);
        }

        FOREACH_PORT(device, port, host)
                if (!port->internal)
                        (port_link_type(device, port) == LINK_ROCE ? add_roce_port
                                                                   : add_plain_port)(&b, device, port);

        LocalEndpoints locals = { .items = b.items, .n = (uint32_t) b.n };
        if (locals.n > 0) {
                copy_routes(&locals, host, arena);
                copy_rules(&locals, host, arena);
                copy_affinities(&locals, host, arena);
        }
        return locals;
}
