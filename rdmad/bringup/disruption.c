/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>

#include "bringup/disruption.h"

static bool is_disturbed(const Step *step, const Link *link) {
        return strings_contain(&step->disturbs, link->name) ||
               (link->pci && strings_contain(&step->disturbs, link->pci));
}

/* A VLAN or a partition without an address has no GID that a queue pair could be using. */
static bool is_idle_child(const Link *link) {
        FOREACH(entry, link->addresses, link->n_addresses)
                if (!address_is_link_local(&entry->prefix.address))
                        return false;
        return link->parent && !link->master;
}

static bool disturbs_port(const Step *step, const Host *host, const Device *device, const Port *port) {
        if (device->pci && strings_contain(&step->disturbs, device->pci))
                return true;

        FOREACH(link, host->links, host->n_links) {
                if (!is_disturbed(step, link))
                        continue;
                if (link_rests_on(host, host_link(host, port->netdev), link))
                        return true;
                if (!is_idle_child(link) && port_serves(host, device, port, link))
                        return true;

                /* Under a hardware LAG the port names one member, and uses them all. */
                if (link->master && port_serves(host, device, port, host_link(host, link->master)))
                        return true;
        }
        return false;
}

/* They hold a device for a moment, or let go of it when asked. */
static bool is_ours(const User *user) {
        return streq(user->name, "rdmad") || streq(user->name, "rdmad-probe") ||
               streq(user->name, "rdmactl");
}

static void find_port_users(Step *step, const Device *device, const Port *port, Arena *arena) {
        FOREACH(user, device->users, device->n_users) {
                if (user->port >= 0 && user->port != (int32_t) port->number)
                        continue;

                if (is_ours(user) || (user->queue_pairs == 0 && !step->destroys_device))
                        continue;

                strings_add(arena, &step->users,
                            user->pid >= 0 ? arena_printf(arena, "%s (pid %d) on %s", user->name, user->pid,
                                                          device->name)
                                           : arena_printf(arena, "the kernel's %s on %s", user->name,
                                                          device->name));
        }
}

static void find_default_routes(Step *step, const Host *host, Arena *arena) {
        FOREACH(route, host->routes, host->n_routes) {
                if (route->destination.length != 0 || route->table != RT_TABLE_MAIN)
                        continue;

                FOREACH(link, host->links, host->n_links)
                        if (is_disturbed(step, link) &&
                            link_rests_on(host, host_link(host, route->netdev), link)) {
                                strings_add(arena, &step->users,
                                            arena_printf(arena, "the default route on %s", route->netdev));
                                step->harms |= HARM_DEFAULT_ROUTE;
                        }
        }
}

void step_find_users(Step *step, const Host *host, Arena *arena) {
        if (step->disturbs.n == 0)
                return;
        if (!step->destroys_device)
                find_default_routes(step, host, arena);

        size_t n_routes = step->users.n;
        FOREACH(device, host->devices, host->n_devices)
                FOREACH(port, device->ports, device->n_ports) {
                        if (!disturbs_port(step, host, device, port))
                                continue;

                        if (!host->users_known)
                                strings_add(arena, &step->users,
                                            arena_printf(arena, "whoever uses %s, which is unknown",
                                                         device->name));
                        find_port_users(step, device, port, arena);
                }
        step->harms |= step->users.n > n_routes ? HARM_JOB : 0;
}
