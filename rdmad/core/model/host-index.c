/* SPDX-License-Identifier: MIT */

/* Look-ups in a Host, and how its links are stacked. */

#include "base/ascii.h"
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
        return port->layer == LAYER_ETHERNET && !port->internal ? host_link_at(host, device->pci) : NULL;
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

/* "pf0vf1", "pf0sf2" or "pf0", which "c1" precedes for another controller. An uplink is "p0". */
static bool is_representor_name(const char *name) {
        return name && startswith(name + (name[0] == 'c' ? 1 + strspn(name + 1, DIGITS) : 0), "pf");
}

/* In switchdev mode the uplink is port 1, and the others have no GIDs. Two true ports differ in pci_port. */
static bool port_is_representor(const Host *host, const Device *device, const Port *port) {
        const Link *link = host_link(host, port->netdev), *first = host_link(host, device->ports[0].netdev);

        if (link && link->port_name)
                return link->representor;
        return port != device->ports && port->layer == LAYER_ETHERNET && port->n_gids == 0 && first &&
               (!link || link->pci_port == first->pci_port);
}

/* An older snapshot does not say. There, such a device is the one without a protocol beside its parent. */
static bool is_management_only(const Host *host, const Device *device) {
        return device->management_only || (!device->protocol && device->pci && device->n_ports > 0 &&
                                           device->ports[0].layer == LAYER_INFINIBAND &&
                                           FIND(other, host->devices, host->n_devices,
                                                other->protocol && streq(other->pci, device->pci)));
}

static void index_device(Host *host, Device *device) {
        device->management_only = is_management_only(host, device);
        if (device->pci && !device->soft && !device->management_only)
                (void) map_add(&host->devices_by_pci, device->pci, device);

        FOREACH(port, device->ports, device->n_ports) {
                Link *link = host_link(host, port->netdev);

                port->internal = device->management_only || port_is_representor(host, device, port);
                if (link && port->internal && !device->management_only)
                        link->representor = true;
        }
}

static void index_by_pci(Host *host, Link *link) {
        Link *last = link->pci ? map_add(&host->links_by_pci, link->pci, link) : NULL;

        while (last && last->next_at_pci)
                last = last->next_at_pci;
        if (last)
                last->next_at_pci = link;
}

void host_index(Host *host) {
        host->links_by_name = host->links_by_pci = host->functions_by_pci = host->devices_by_pci =
                (Map){ .arena = host->arena };
        host->indexed = true;

        FOREACH(function, host->functions, host->n_functions)
                (void) map_add(&host->functions_by_pci, function->pci, function);
        FOREACH(link, host->links, host->n_links) {
                link->representor = is_representor_name(link->port_name);
                (void) map_add(&host->links_by_name, link->name, link);
        }
        FOREACH(device, host->devices, host->n_devices)
                index_device(host, device);

        /* A function's own link comes before its representors. */
        for (int representors = 0; representors <= 1; representors++)
                FOREACH(link, host->links, host->n_links)
                        if (link->representor == representors)
                                index_by_pci(host, link);

        find_stacks(host);
        FOREACH_PORT(device, port, host) {
                const Link *link = port->internal ? NULL : port_link(host, device, port);

                if (link)
                        *ARENA_APPEND(host->arena, link->stack->ports,
                                      link->stack->n_ports) = (PortRef){ device, port };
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
