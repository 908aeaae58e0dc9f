/* SPDX-License-Identifier: MIT */

/* Addresses, routes and rules. */

#include "host/link.h"
#include "host/route.h"
#include "tests/unit/planner/kernel.h"

void kernel_drop_routes(const Link *link, int family) {
        REMOVE_IF(route, kernel->routes, kernel->n_routes,
                  streq(route->netdev, link->name) && address_family(&route->destination.address) == family);
}

void kernel_drop_ipv6(Link *link) {
        kernel_drop_routes(link, AF_INET6);
        REMOVE_IF(entry, link->addresses, link->n_addresses, !address_is_ipv4(&entry->prefix.address));
}

static const LinkAddress *find_exactly(const Link *link, const Prefix *prefix) {
        FOREACH(entry, link->addresses, link->n_addresses)
                if (prefix_equal(&entry->prefix, prefix))
                        return entry;
        return NULL;
}

int link_add_address(uint32_t ifindex, const Prefix *prefix, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex);

        if (!link)
                return refuse(error, -ENODEV);

        /* Only IPv4 can have one address with two lengths. */
        if (!(address_is_ipv4(&prefix->address) ? find_exactly(link, prefix)
                                                : link_address(link, &prefix->address)))
                *KERNEL_ADD(link->addresses, link->n_addresses) = (LinkAddress){ .prefix = *prefix };
        return 0;
}

/* The first IPv4 address of a subnet takes the others with it, and the last of a link takes its routes. */
int link_delete_address(uint32_t ifindex, const Prefix *prefix, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex);
        bool is_primary = true;

        if (!link)
                return refuse(error, -ENODEV);

        const LinkAddress *found = find_exactly(link, prefix);
        if (!found)
                return 0;

        FOREACH(earlier, link->addresses, found - link->addresses)
                is_primary = is_primary && !prefixes_share_subnet(prefix, &earlier->prefix);
        REMOVE_IF(entry, link->addresses, link->n_addresses,
                  prefix_equal(&entry->prefix, prefix) || (is_primary && !link->promotes_secondaries &&
                                                           prefixes_share_subnet(prefix, &entry->prefix)));

        FOREACH(entry, link->addresses, link->n_addresses)
                if (address_is_ipv4(&entry->prefix.address))
                        return 0;
        if (address_is_ipv4(&prefix->address))
                kernel_drop_routes(link, AF_INET);
        return 0;
}

static bool is_on_link(const Link *link, const Address *gateway) {
        FOREACH(entry, link->addresses, link->n_addresses)
                if (prefix_contains(&entry->prefix, gateway))
                        return true;
        return false;
}

static bool routes_share_key(const Route *a, const Route *b) {
        return prefix_equal(&a->destination, &b->destination) && a->table == b->table &&
               a->metric == b->metric;
}

int route_replace(const Route *route, uint32_t ifindex, Error *error) {
        const Link *link = host_link_by_index(kernel, ifindex);

        if (!link || !link->up)
                return refuse(error, link ? -ENETDOWN : -ENODEV);
        if (address_is_set(&route->gateway) && !is_on_link(link, &route->gateway))
                return refuse(error, -ENETUNREACH);

        REMOVE_IF(old, kernel->routes, kernel->n_routes, routes_share_key(old, route));

        Route *added = KERNEL_ADD(kernel->routes, kernel->n_routes);
        *added = *route;
        added->netdev = link->name;
        return 0;
}

int route_append(const Route *route, uint32_t ifindex, Error *error) {
        return route_replace(route, ifindex, error);
}

int route_delete(const Route *route, uint32_t ifindex, Error *error) {
        REMOVE_IF(old, kernel->routes, kernel->n_routes,
                  routes_share_key(old, route) && host_link(kernel, old->netdev)->ifindex == ifindex);
        return 0;
}

int rule_delete(const Rule *rule, Error *error) {
        REMOVE_IF(old, kernel->rules, kernel->n_rules,
                  prefix_equal(&old->source, &rule->source) && old->table == rule->table &&
                          old->priority == rule->priority);
        return 0;
}

int rule_add(const Rule *rule, Error *error) {
        (void) rule_delete(rule, error);
        *KERNEL_ADD(kernel->rules, kernel->n_rules) = *rule;
        return 0;
}
