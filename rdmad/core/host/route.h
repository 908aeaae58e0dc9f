/* SPDX-License-Identifier: MIT */
#pragma once

/* Routes and source rules, over rtnetlink. */

#include "model/host.h"

struct nlmsghdr;

/* Needs the links, and which are in scope. `unchanged` is as in ObserveOptions. */
int routes_observe(Host *host, const Host *unchanged, Error *error);

/* Calls `handler` for each next hop, with no netdev in the Route. False if it is no IP route. */
typedef void (*RouteHopHandler)(const Route *route, uint32_t ifindex, void *userdata);
bool route_parse(struct nlmsghdr *reply, Route *ret, RouteHopHandler handler, void *userdata);

/* Walks an RTA_MULTIPATH attribute, which may be NULL. */
// NOLINTBEGIN(bugprone-macro-parentheses): `hop` is a declarator
#define FOREACH_HOP(hop, attribute)                                                            \
        for (struct rtnexthop *hop = (attribute) ? nla_data(attribute) : NULL;                 \
             hop && (char *) (hop + 1) <= (char *) nla_data(attribute) + nla_len(attribute) && \
             hop->rtnh_len >= sizeof(*hop);                                                    \
             hop = RTNH_NEXT(hop))
// NOLINTEND(bugprone-macro-parentheses)

/* Asks the kernel by which link it would send a packet, from a socket that is bound to the link `bound`
 * unless that is 0. The answer is 0 if the destination is this host, or a broadcast address. */
int route_look_up(const Address *source, const Address *destination, uint32_t bound, uint32_t *ret_ifindex,
                  Error *error);

/* Adds the route after any that have its destination and metric. */
int route_append(const Route *route, uint32_t ifindex, Error *error);
int route_replace(const Route *route, uint32_t ifindex, Error *error);
int route_delete(const Route *route, uint32_t ifindex, Error *error);
int rule_add(const Rule *rule, Error *error);
int rule_delete(const Rule *rule, Error *error);
