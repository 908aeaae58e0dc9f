/* SPDX-License-Identifier: MIT */

/* (mtu, eth0) → 4200 */

#include "host/link.h"
#include "plan/step.h"

static void mtu_want(Wants *w, const Attachment *at) {
        if (at->network->mtu == 0)
                return;

        const char *value = number_text(w->arena, at->network->mtu);
        /* A VLAN's MTU is limited by its parent's. Each partition of InfiniBand has its own. */
        if (at->network->manage == MANAGE_ALL && at->network->link != LINK_INFINIBAND) {
                want(w, at, at->trunk, value);
                want(w, at, at->base, value);
        }
        want(w, at, at->netdev, value);
}

static const char *mtu_merge(Arena *arena, const char *a, const char *b) {
        return text_number(a) > text_number(b) ? a : b;
}

static Reading mtu_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        /* A member's MTU is the bond's. It gets its own back when it leaves. */
        Reading reading = reading_on_link(link, number_text(arena, link->mtu));
        reading.imposed = link_is_bond(link->master_link);
        return reading;
}

static void mtu_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = host_link(host, step->target);
        uint32_t mtu = text_number(step->to);

        if (!link)
                return;

        const Link *parent = link->parent_link;
        if (link->max_mtu > 0 && mtu > (uint32_t) link->max_mtu)
                step_refuse(step, plan, "%s takes an MTU of at most %d", link->name, link->max_mtu);
        else if (link_is_bond(link->master_link) && !step->setting)
                step_wait(step, plan, "%s decides the MTU of its members", link->master);
        else if (parent && link->vlan >= 0 && mtu > parent->mtu &&
                 !step_follow(step, plan, &mtu_kind, parent->name))
                step_wait(step, plan, "%s has a smaller MTU", parent->name);

        if (link->layer == LAYER_INFINIBAND)
                step->if_lost =
                        "IPoIB cuts it to the MTU of the partition's broadcast group, which the subnet manager sets (mtu=5 in partitions.conf gives 4092)";
        step_affect_target(step, plan, EFFECT_MTU);
}

static int mtu_set(const Host *host, const char *target, const char *value, Error *error) {
        return link_set_mtu(host_link(host, target)->ifindex, text_number(value), error);
}

const Kind mtu_kind = {
        .name = "mtu",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "mtu.mismatch",
        .title = "the MTU",
        .want_for = mtu_want,
        .merge = mtu_merge,
        .get = mtu_get,
        .assess = mtu_assess,
        .set = mtu_set,
};
