/* SPDX-License-Identifier: MIT */
#pragma once

/* What the kernel drops from each link in the course of a step. */

#include "plan/step.h"

#define IPV6_MTU_MIN 1280U

typedef enum Loss {
        LOSS_DETAILS = 1 << 0,     /* nothing for certain, though the kernel may alter a route or a sysctl */
        LOSS_NEXT_HOPS = 1 << 1,   /* and proxy entries: all that needs a carrier */
        LOSS_IPV4_ROUTES = 1 << 2, /* and neighbours */
        LOSS_IPV4_ADDRESSES = 1 << 3, /* on a member of a bond they stay, and are of no use */
        LOSS_IPV6 = 1 << 4,           /* addresses, routes and neighbours */
        LOSS_SYSCTLS = 1 << 5,
        LOSS_MTU = 1 << 6,
        LOSS_MASTER = 1 << 7,
        LOSS_LINK = 1 << 8,
        LOSS_IPV6_MTU = 1 << 9, /* that sysctl alone, which is reset when the link or its IPv6 comes up */
} Loss;

/* `losses` has a set of Losses for each of the host's links, to which this adds. */
void step_add_losses(const Step *step, const Plan *plan, const Host *host, unsigned *losses);

/* Whether the step takes this address of the link out of use. `losses` are those of the link. */
bool step_takes_address(const Step *step, unsigned losses, const Link *link, const Address *address);

/* Whether rdmad has made the address, the route or the link. */
bool address_is_ours(const Plan *plan, const Link *link, const Prefix *address);
bool route_is_ours(const Plan *plan, const Route *route);
bool child_is_ours(const Plan *plan, const char *name);
