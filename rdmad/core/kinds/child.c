/* SPDX-License-Identifier: MIT */

/* Links that are a numbered part of another.
 *
 * (vlan, bond0.7) → bond0/7
 * (partition, ib0.8001) → ib0/0x8001 */

#include "host/link.h"
#include "plan/step.h"

static const char *vlan_text(Arena *arena, const char *parent, int32_t id) {
        return arena_printf(arena, "%s/%d", parent, id);
}

/* IPoIB always sets the bit for full membership. */
static const char *partition_text(Arena *arena, const char *parent, int32_t pkey) {
        return arena_printf(arena, "%s/0x%04x", parent, (unsigned) pkey | 0x8000);
}

static void vlan_want(Wants *w, const Attachment *at) {
        if (at->network->vlan)
                want(w, at, at->netdev, vlan_text(w->arena, at->base, at->network->vlan));
}

static void partition_want(Wants *w, const Attachment *at) {
        if (at->network->pkey && at->network->addressing != ADDRESSING_NONE && !streq(at->netdev, at->base))
                want(w, at, at->netdev, partition_text(w->arena, at->base, (int32_t) at->network->pkey));
}

static Reading child_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        if (!link)
                return (Reading){ .value = NONE };
        if (!link->parent || (link->vlan < 0 && link->pkey < 0))
                return reading_unavailable(arena, "another kind of link has the name %s", target);

        return (Reading){ .value = link->vlan >= 0 ? vlan_text(arena, link->parent, link->vlan)
                                                   : partition_text(arena, link->parent, link->pkey) };
}

static void child_assess(Step *step, const Plan *plan, const Host *host) {
        TargetParts parent = target_split(step->to);

        if (streq(step->to, NONE))
                step_affect_target(step, plan, EFFECT_DELETE);
        else if (!streq(step->from, NONE))
                step_refuse(step, plan, "another link has the name %s", step->target);
        else if (!host_link(host, parent.head) && !step_follow(step, plan, &bond_kind, parent.head))
                step_wait(step, plan, "there is no link %s", parent.head);
}

static int child_set(const Host *host, const char *target, const char *value, Error *error) {
        if (streq(value, NONE))
                return link_delete(host_link(host, target)->ifindex, error);

        const char *id = target_split(value).rest;
        return (startswith(id, "0x") ? link_add_partition : link_add_vlan)(
                target, target_link(host, value)->ifindex, (uint16_t) strtoul(id, NULL, 0), error);
}

const Kind vlan_kind = {
        .name = "vlan",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS | KIND_MAKES_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = vlan_want,
        .get = child_get,
        .assess = child_assess,
        .set = child_set,
};

const Kind partition_kind = {
        .name = "partition",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS | KIND_MAKES_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = partition_want,
        .get = child_get,
        .assess = child_assess,
        .set = child_set,
};
