/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>

#include "model/driver.h"
#include "plan/disruption.h"
#include "plan/loss.h"

/* A link can have thousands of routes. */
#define USERS_NAMED_MAX 40U

typedef struct Guard {
        Step *step;
        const Plan *plan;
        const Host *host;
        unsigned *losses; /* for each of the host's links */
        Map disturbed;    /* Step.disturbs, as a set */
        Map physical;     /* the PCI functions whose VFs and subfunctions are disturbed with them */
        size_t unnamed;
} Guard;

static _printf_(3, 4) void add_user(Guard *g, Harm harm, const char *format, ...) {
        g->step->harms |= harm;
        if (g->step->users.n >= USERS_NAMED_MAX) {
                g->unnamed++;
                return;
        }

        strings_add(g->plan->arena, &g->step->users, ARENA_FORMAT(g->plan->arena, format));
}

static unsigned losses_of(const Guard *g, const Link *link) {
        return link ? g->losses[link - g->host->links] : 0;
}

static bool is_disturbed(const Guard *g, const char *link_or_pci) {
        return link_or_pci && map_get(&g->disturbed, link_or_pci);
}

static bool disturbs_link(const Guard *g, const Link *link) {
        return is_disturbed(g, link->name) || is_disturbed(g, link->pci);
}

/* A VLAN or a partition without an address has no GID that a queue pair could be using. */
static bool is_idle_child(const Link *link) {
        FOREACH(entry, link->addresses, link->n_addresses)
                if (!address_is_link_local(&entry->prefix.address))
                        return false;
        return link->parent && !link->master;
}

/* Whether the traffic of the port under this link is disturbed. */
static bool disturbs_stack(const Guard *g, const Link *own) {
        /* A hardware LAG's port names one member and uses all, so a member counts through its master. */
        return FIND(link, own->stack->links, own->stack->n_links,
                    disturbs_link(g, *link) &&
                            (link_rests_on(own, *link) || link_rests_on((*link)->master_link, own) ||
                             (!is_idle_child(*link) && link_rests_on(*link, own))));
}

static bool shares_disturbed_port(const Guard *g, const char *physical) {
        return physical && map_get(&g->physical, physical);
}

static void find_physical_functions(Guard *g) {
        FOREACH(function, g->host->functions, g->host->n_functions) {
                bool disturbed = is_disturbed(g, function->pci);

                if (function->physical)
                        continue;
                for (const Link *link = host_link_at(g->host, function->pci); link; link = link->next_at_pci)
                        disturbed = disturbed || (!link->representor && disturbs_stack(g, link));
                if (disturbed)
                        (void) map_add(&g->physical, function->pci, function);
        }
}

static bool disturbs_port(const Guard *g, const Device *device, const Port *port) {
        const Link *own = port_link(g->host, device, port);

        if (is_disturbed(g, device->pci) ||
            shares_disturbed_port(g, device_physical_function(g->host, device)))
                return true;
        return own && disturbs_stack(g, own);
}

/* rdmad's programs hold a device only for a moment, or release it when asked. */
static bool is_ours(const char *name) {
        return streq(name, "rdmad") || streq(name, "rdmad-probe") || streq(name, "rdmactl");
}

static const char *holder_text(const Guard *g, const char *name, int32_t pid) {
        return pid >= 0 ? arena_printf(g->plan->arena, "%s (pid %d)", name, pid)
                        : arena_printf(g->plan->arena, "the kernel's %s", name);
}

/* Hardware makes the devices of a bond anew when a member comes or goes. */
static bool removes_device(const Guard *g, const Device *device, const Port *port) {
        return g->step->destroys_device || (losses_of(g, host_link(g->host, port->netdev)) & LOSS_LINK) ||
               (!device->soft && (is_disturbed(g, device->pci) ||
                                  is_disturbed(g, device_physical_function(g->host, device)) ||
                                  g->step->kind == &member_kind || g->step->kind == &bond_kind));
}

static void find_jobs(Guard *g, const Device *device, const Port *port) {
        bool context_counts = removes_device(g, device, port) ||
                              (driver_of_device(g->host, device)->habits & HABIT_HIDES_QUEUE_PAIRS);

        if (!g->host->users_known)
                add_user(g, HARM_JOB, "whoever uses %s, which is unknown", device->name);

        FOREACH(user, device->users, device->n_users)
                if ((user->port < 0 || user->port == (int32_t) port->number) && !is_ours(user->name) &&
                    (user->queue_pairs > 0 || context_counts))
                        add_user(g, HARM_JOB, "%s on %s", holder_text(g, user->name, user->pid),
                                 device->name);
}

/* A VF under vfio has no device on this host. One in a container's namespace has none that shows here. */
static void find_guests(Guard *g) {
        FOREACH(function, g->host->functions, g->host->n_functions) {
                if (function_is_under_vfio(function) &&
                    (is_disturbed(g, function->pci) || shares_disturbed_port(g, function->physical)))
                        add_user(g, function->enabled == ANSWER_NO ? HARM_RESERVED_VF : HARM_JOB,
                                 "the virtual machine that %s holds %s for", function->driver,
                                 function->pci);

                FOREACH(name, function->lent.items, function->lent.n)
                        if (is_disturbed(g, *name) || shares_disturbed_port(g, function->pci))
                                add_user(g, HARM_JOB, "the network namespace that has %s", *name);
        }
}

static bool listens_on(const Listener *listener, const Address *address) {
        Address any_ipv4 = address_from_raw(AF_INET, &(Address){});

        return !address_is_set(&listener->address) || address_equal(&listener->address, address) ||
               (address_equal(&listener->address, &any_ipv4) && address_is_ipv4(address));
}

static bool loses_address(const Guard *g, const Listener *listener, const Device *device, const Port *port) {
        const Link *own = port_link(g->host, device, port);

        if (!own)
                return false;

        FOREACH(link, own->stack->links, own->stack->n_links)
                FOREACH(entry, (*link)->addresses, (*link)->n_addresses)
                        if (listens_on(listener, &entry->prefix.address) &&
                            !link_address_is_automatic(entry) &&
                            step_takes_address(g->step, losses_of(g, *link), *link,
                                               &entry->prefix.address) &&
                            link_rests_on(*link, own))
                                return true;
        return false;
}

static void find_listeners(Guard *g, const Device *device, const Port *port) {
        FOREACH(listener, device->listeners, device->n_listeners)
                if (!is_ours(listener->name) &&
                    (removes_device(g, device, port) || loses_address(g, listener, device, port)))
                        add_user(g, HARM_LISTENER, "%s listening at port %u on %s",
                                 holder_text(g, listener->name, listener->pid), listener->service,
                                 device->name);
}

static const char *table_text(const Guard *g, const Route *route) {
        return route->table == RT_TABLE_MAIN ? ""
                                             : arena_printf(g->plan->arena, " in table %u", route->table);
}

static void find_default_routes(Guard *g) {
        const Host *host = g->host;

        FOREACH(route, host->routes, host->n_routes) {
                if (route->destination.length != 0)
                        break;

                const Link *own = host_link(host, route->netdev);
                if (!own || route_is_ours(g->plan, route))
                        continue;

                FOREACH(link, own->stack->links, own->stack->n_links)
                        if (disturbs_link(g, *link) && link_rests_on(own, *link))
                                add_user(g,
                                         route->table == RT_TABLE_MAIN ? HARM_DEFAULT_ROUTE
                                                                       : HARM_FOREIGN_STATE,
                                         "the default route on %s%s", route->netdev, table_text(g, route));
        }
}

static bool loses_way_to(unsigned losses, const Address *destination) {
        return losses & (address_is_ipv4(destination) ? LOSS_IPV4_ROUTES : LOSS_IPV6);
}

static bool loses_source(const Guard *g, const Route *route) {
        return address_is_set(&route->source) &&
               FIND(link, g->host->links, g->host->n_links,
                    link_address(link, &route->source) &&
                            step_takes_address(g->step, losses_of(g, link), link, &route->source));
}

static void find_routes(Guard *g) {
        FOREACH(route, g->host->routes, g->host->n_routes) {
                /* An older snapshot does not say who has made a route. */
                bool automatic = route->protocol < 0 ? !address_is_set(&route->gateway)
                                                     : route_protocol_is_automatic(route->protocol);

                if (automatic || route_is_ours(g->plan, route) ||
                    !(loses_way_to(losses_of(g, host_link(g->host, route->netdev)),
                                   &route->destination.address) ||
                      loses_source(g, route)))
                        continue;

                if (route->destination.length == 0)
                        add_user(g, HARM_FOREIGN_STATE, "the default route on %s%s", route->netdev,
                                 table_text(g, route));
                else
                        add_user(g, HARM_FOREIGN_STATE, "the route to %s on %s%s",
                                 PREFIX_TEXT(&route->destination), route->netdev, table_text(g, route));
        }
}

/* Names the link's state that the step would drop. What the file names is rdmad's, whoever made it. */
static void find_link_state(Guard *g, const Link *link, unsigned losses) {
        const Plan *plan = g->plan;
        const Step *step = g->step;
        bool is_named = child_is_ours(plan, link->name) || plan_find_setting(plan, &link_kind, link->name) ||
                        ledger_find(plan->ledger, &link_kind, link->name);

        if (link->parent && !is_named && (losses & (LOSS_LINK | LOSS_MTU)))
                add_user(g, HARM_FOREIGN_STATE, step->effect == EFFECT_MTU ? "the MTU of %s" : "the link %s",
                         link->name);

        bool leaves = ((losses & LOSS_MASTER) && step->effect != EFFECT_EMPTY) ||
                      (step->kind == &member_kind && streq(step->target, link->name));
        const LedgerEntry *joined = ledger_find(plan->ledger, &member_kind, link->name);
        if (link->master && leaves && (!joined || streq(joined->found, link->master)) &&
            !(is_named && plan_find_setting(plan, &bond_kind, link->master)))
                add_user(g, HARM_FOREIGN_STATE, "the place of %s in %s", link->name, link->master);

        FOREACH(entry, link->addresses, link->n_addresses) {
                const Address *address = &entry->prefix.address;
                const char *target = arena_printf(plan->arena, "%s/%s", link->name, ADDRESS_TEXT(address));

                if (step_takes_address(step, losses, link, address) && !link_address_is_automatic(entry) &&
                    !address_is_ours(plan, link, &entry->prefix) &&
                    !plan_find_setting(plan, &address_kind, target) && !streq(target, step->target))
                        add_user(g, HARM_FOREIGN_STATE, "the address %s on %s", PREFIX_TEXT(&entry->prefix),
                                 link->name);
        }
        FOREACH(neighbour, link->neighbours, link->n_neighbours)
                if (loses_way_to(losses, &neighbour->address) ||
                    (neighbour->proxy && (losses & LOSS_NEXT_HOPS)))
                        add_user(g, HARM_FOREIGN_STATE, "the neighbour %s on %s",
                                 ADDRESS_TEXT(&neighbour->address), link->name);
        if (losses & LOSS_NEXT_HOPS)
                FOREACH(next_hop, link->next_hops, link->n_next_hops)
                        add_user(g, HARM_FOREIGN_STATE, "the next hop %u on %s", next_hop->id, link->name);
}

void step_find_users(Step *step, const Plan *plan, const Host *host) {
        if (step->disturbs.n == 0)
                return;

        _cleanup_free_ unsigned *losses = xcalloc(host->n_links + 1, sizeof(unsigned));
        Guard g = {
                step, plan, host, losses, .disturbed.arena = plan->arena, .physical.arena = plan->arena
        };
        unsigned all = 0;

        FOREACH(name, step->disturbs.items, step->disturbs.n)
                (void) map_add(&g.disturbed, *name, step);
        step_add_losses(step, plan, host, losses);
        FOREACH(loss, losses, host->n_links)
                all |= *loss;

        find_physical_functions(&g);
        find_guests(&g);
        if (!step->destroys_device)
                find_default_routes(&g);

        FOREACH_PORT(device, port, host)
                if (disturbs_port(&g, device, port)) {
                        find_jobs(&g, device, port);
                        find_listeners(&g, device, port);
                }
        FOREACH(link, host->links, host->n_links)
                if (losses_of(&g, link) != 0)
                        find_link_state(&g, link, losses_of(&g, link));
        if (all != 0)
                find_routes(&g);

        if (g.unnamed > 0)
                strings_addf(plan->arena, &step->users, "and %zu more", g.unnamed);
}

bool link_is_in_use(const Link *link, const Plan *plan, const Host *host) {
        Step step = { .kind = &link_kind, .from = "up" };

        step_affect(&step, plan, EFFECT_JOIN, link->name);
        step_find_users(&step, plan, host);
        return step.harms & HARMS_PASSING;
}
