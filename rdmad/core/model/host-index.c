/* SPDX-License-Identifier: MIT */

/* Look-ups in a Host, and how its links are stacked. */

#include "model/host.h"

/* The kernel's own limit on stacked netdevs. It also ends a loop in a damaged snapshot. */
#define LINK_DEPTH_MAX 8

static void *find(const Map *map, const char *key) {
        return key ? map_get(map, key) : NULL;
}

/* Until the Host is complete, these two have to search. */
Link *host_link(const Host *host, const char *name) {
        if (host->indexed)
                return find(&host->links_by_name, name);

        return FIND(link, host->links, host->n_links, streq(link->name, name));
}

PciFunction *host_function(const Host *host, const char *pci) {
        if (host->indexed)
                return find(&host->functions_by_pci, pci);

        return FIND(function, host->functions, host->n_functions, streq(function->pci, pci));
}

Link *host_link_at(const Host *host, const char *pci) {
        return find(&host->links_by_pci, pci);
}

Device *host_device_at(const Host *host, const char *pci) {
        return find(&host->devices_by_pci, pci);
}

/* A device over a hardware LAG names no netdev while no member is active. */
const Link *port_link(const Host *host, const Device *device, const Port *port) {
        if (port->netdev)
                return host_link(host, port->netdev);
        return port->layer == LAYER_ETHERNET ? host_link_at(host, device->pci) : NULL;
}

/* `roots` is a union-find forest over the positions of the links. */
static size_t find_root(size_t *roots, size_t i) {
        while (roots[i] != i)
                i = roots[i] = roots[roots[i]];
        return i;
}

static void join(size_t *roots, const Host *host, const Link *a, const Link *b) {
        if (b)
                roots[find_root(roots, (size_t) (a - host->links))] = find_root(roots,
                                                                                (size_t) (b - host->links));
}

static void find_stacks(Host *host) {
        _cleanup_free_ size_t *roots = xcalloc(host->n_links + 1, sizeof(size_t));
        LinkStack *stacks = arena_alloc(host->arena, host->n_links * sizeof(LinkStack));

        for (size_t i = 0; i < host->n_links; i++)
                roots[i] = i;
        FOREACH(link, host->links, host->n_links) {
                join(roots, host, link, link->parent_link = host_link(host, link->parent));
                join(roots, host, link, link->master_link = host_link(host, link->master));
        }
        FOREACH(link, host->links, host->n_links) {
                link->stack = &stacks[find_root(roots, (size_t) (link - host->links))];
                *ARENA_APPEND(host->arena, link->stack->links, link->stack->n_links) = link;
        }
}

void host_index(Host *host) {
        host->links_by_name = host->links_by_pci = host->functions_by_pci = host->devices_by_pci =
                (Map){ .arena = host->arena };
        host->indexed = true;

        FOREACH(function, host->functions, host->n_functions)
                (void) map_add(&host->functions_by_pci, function->pci, function);

        FOREACH(link, host->links, host->n_links) {
                Link *last = link->pci ? map_add(&host->links_by_pci, link->pci, link) : NULL;

                while (last && last->next_at_pci)
                        last = last->next_at_pci;
                if (last)
                        last->next_at_pci = link;
                (void) map_add(&host->links_by_name, link->name, link);
        }
        find_stacks(host);

        FOREACH(device, host->devices, host->n_devices) {
                if (device->pci && !device->soft)
                        (void) map_add(&host->devices_by_pci, device->pci, device);

                FOREACH(port, device->ports, device->n_ports) {
                        const Link *link = port_link(host, device, port);

                        if (link)
                                *ARENA_APPEND(host->arena, link->stack->ports,
                                              link->stack->n_ports) = (PortRef){ device, port };
                }
        }
}

bool link_descends_from(const Link *link, const Link *ancestor) {
        for (int depth = 0; link && depth < LINK_DEPTH_MAX; depth++, link = link->parent_link)
                if (link == ancestor)
                        return true;
        return false;
}

static bool link_rests_within(const Link *upper, const Link *lower, int depth) {
        if (!upper || !lower || upper->stack != lower->stack || depth == 0)
                return false;
        if (link_descends_from(upper, lower))
                return true;

        /* `lower`, or a child of it, may be a member of something further up. */
        return FIND(link, lower->stack->links, lower->stack->n_links,
                    link_descends_from(*link, lower) &&
                            link_rests_within(upper, (*link)->master_link, depth - 1));
}

bool link_rests_on(const Link *upper, const Link *lower) {
        return link_rests_within(upper, lower, LINK_DEPTH_MAX / 2);
}
