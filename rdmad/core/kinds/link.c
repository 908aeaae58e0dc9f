/* SPDX-License-Identifier: MIT */

/* (link, eth0) → up */

#include "host/link.h"
#include "plan/step.h"

static void link_want(Wants *w, const Attachment *at) {
        /* InfiniBand without IP has no use for its netdev. */
        if (at->network->addressing == ADDRESSING_NONE && at->network->link == LINK_INFINIBAND)
                return;

        if (at->bond)
                FOREACH(member, at->members.items, at->members.n)
                        want(w, at, *member, "up");
        want(w, at, at->trunk, "up");
        want(w, at, at->base, "up");
        want(w, at, at->netdev, "up");
}

static Reading link_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        return link ? reading_on_link(link, link->up ? "up" : "down") : reading_without_link(target, arena);
}

static void link_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = host_link(host, step->target);
        const Link *parent = link && link->vlan >= 0 ? link->parent_link : NULL;

        if (streq(step->to, "down"))
                step_affect_target(step, plan, EFFECT_DOWN);
        else if (!step->setting && parent && !parent->up)
                step_wait(step, plan, "%s is down", parent->name);
}

static int link_set(const Host *host, const char *target, const char *value, Error *error) {
        return link_set_up(host_link(host, target)->ifindex, streq(value, "up"), error);
}

const Kind link_kind = {
        .name = "link",
        .flags = KIND_ON_LINK | KIND_OWNS_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = link_want,
        .get = link_get,
        .assess = link_assess,
        .set = link_set,
};
