/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>

#include "host/concern.h"
#include "host/link.h"
#include "host/netlink.h"
#include "host/route.h"

typedef struct Hops {
        const Host *host;
        bool in_scope;
} Hops;

static bool is_in_scope(const Host *host, uint32_t ifindex) {
        const Link *link = host_link_by_index(host, ifindex);

        return link && link->in_scope;
}

static bool link_concerns(const Scope *scope, const Host *host, struct nlmsghdr *event) {
        _cleanup_(host_freep) Host *scratch = host_new();
        const Link *link = link_parse(scratch, event);

        if (!link || !host->links_omitted || host_link_by_index(host, link->ifindex))
                return link;

        /* A bridge sends events about its ports too, without their kind. */
        if (((const struct ifinfomsg *) nlmsg_data(event))->ifi_family != AF_UNSPEC)
                return false;

        const Link *master = host_link_by_index(host, link->relation.master);
        return link_is_physical(link) || scope_has_link(scope, host, link, false) ||
               is_in_scope(host, link->relation.parent) || link_is_bond(master);
}

static bool address_concerns(const Scope *scope, const Host *host, struct nlmsghdr *event) {
        LinkAddress entry = {};
        uint32_t ifindex = link_address_parse(event, &entry);

        return is_in_scope(host, ifindex) || scope_has_address(scope, &entry.prefix.address);
}

static void note_hop(const Route *route, uint32_t ifindex, void *userdata) {
        Hops *hops = userdata;

        hops->in_scope = hops->in_scope || is_in_scope(hops->host, ifindex);
}

/* A route by another link counts if it could take traffic from one in scope. */
static bool route_concerns(const Host *host, struct nlmsghdr *event) {
        Hops hops = { .host = host };
        Route route;

        if (!route_parse(event, &route, note_hop, &hops))
                return false;
        if (hops.in_scope || address_is_link_local(&route.destination.address) ||
            route.table == RT_TABLE_LOCAL)
                return hops.in_scope;

        FOREACH(link, host->links, host->n_links)
                if (link->in_scope)
                        FOREACH(entry, link->addresses, link->n_addresses)
                                if (prefix_overlaps(&entry->prefix, &route.destination))
                                        return true;

        if (!host->routes_omitted)
                FOREACH(known, host->routes, host->n_routes) {
                        const Link *link = prefix_contains(&known->destination, &route.destination.address)
                                                   ? host_link(host, known->netdev)
                                                   : NULL;

                        if (link && link->in_scope)
                                return true;
                }
        return false;
}

static bool event_concerns(const Scope *scope, const Host *host, struct nlmsghdr *event) {
        switch (event->nlmsg_type) {
        case RTM_NEWLINK:
        case RTM_DELLINK:
                return link_concerns(scope, host, event);
        case RTM_NEWADDR:
        case RTM_DELADDR:
                return address_concerns(scope, host, event);
        case RTM_NEWROUTE:
        case RTM_DELROUTE:
                return route_concerns(host, event);
        case RTM_NEWNEXTHOP:
                return false; /* but removing a next hop drops IPv4 routes without an event */
        default:
                return true;
        }
}

bool events_concern(const Scope *scope, const Host *host, void *events, size_t size) {
        int left = (int) size;

        for (struct nlmsghdr *event = events; nlmsg_ok(event, left); event = nlmsg_next(event, &left))
                if (event_concerns(scope, host, event))
                        return true;
        return false;
}
