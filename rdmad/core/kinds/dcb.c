/* SPDX-License-Identifier: MIT */

/* On each link that has a cable, as a bond has no DCB. The values are lists of priorities.
 *
 * (pfc, eth1) → 3,4
 * (dscp, eth1/26) → 3 */

#include "host/dcb.h"
#include "plan/step.h"

static const char *priorities_to_text(Arena *arena, unsigned mask) {
        Strings numbers = {};

        for (unsigned priority = 0; priority < PRIORITIES; priority++)
                if (mask & 1U << priority)
                        strings_add(arena, &numbers, number_text(arena, priority));
        return numbers.n > 0 ? strings_join(arena, &numbers, ",") : NONE;
}

static uint8_t priorities_from_text(const char *text) {
        unsigned mask = 0;

        for (; *text; text++)
                if (*text >= '0' && *text < (int) ('0' + PRIORITIES))
                        mask |= 1U << (*text - '0');
        return (uint8_t) mask;
}

static Reading dcb_reading(const Link *link, unsigned mask, Arena *arena) {
        if (link->pfc < 0)
                return reading_unavailable(arena, "the driver of %s has no DCB", link->name);

        return reading_on_link(link, priorities_to_text(arena, mask));
}

static void pfc_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        if (at->network->pfc >= 0)
                FOREACH(link, links.items, links.n)
                        want(w, at, *link, priorities_to_text(w->arena, (unsigned) at->network->pfc));
}

static const char *pfc_merge(Arena *arena, const char *a, const char *b) {
        return priorities_to_text(arena, priorities_from_text(a) | priorities_from_text(b));
}

static Reading pfc_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        return link ? dcb_reading(link, (unsigned) link->pfc, arena) : reading_without_link(target, arena);
}

static int pfc_set(const Host *host, const char *target, const char *value, Error *error) {
        return dcb_set_pfc(host_link(host, target), priorities_from_text(value), error);
}

/* mlx5 toggles the link for a change of PFC, and may reset its channels for one of the DSCP map. */
const Kind pfc_kind = {
        .name = "pfc",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .keys = { "pfc" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_TARGET,
        .finding = "qos.mismatch",
        .title = "PFC",
        .want_for = pfc_want,
        .merge = pfc_merge,
        .get = pfc_get,
        .set = pfc_set,
};

static void dscp_want(Wants *w, const Attachment *at) {
        const NetworkSpec *network = at->network;
        Strings links = attachment_cabled_links(at, w->arena);

        if (network->dscp >= 0 && network->priority >= 0)
                FOREACH(link, links.items, links.n)
                        want(w, at, arena_printf(w->arena, "%s/%d", *link, network->dscp),
                             number_text(w->arena, network->priority));
}

static unsigned mapped_priorities(const Link *link, uint32_t dscp) {
        unsigned mask = 0;

        FOREACH(entry, link->dscp, link->n_dscp)
                if (entry->dscp == dscp && entry->priority < PRIORITIES)
                        mask |= 1U << entry->priority;
        return mask;
}

static Reading dscp_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        return dcb_reading(link, mapped_priorities(link, text_number(target_split(target).rest)), arena);
}

/* Adds before it deletes, since mlx5 stops trusting DSCP when the last entry goes. */
static int dscp_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = target_link(host, target);
        uint32_t dscp = text_number(target_split(target).rest);
        unsigned have = mapped_priorities(link, dscp), wanted = priorities_from_text(value);
        int r = 0;

        for (uint32_t priority = 0; priority < PRIORITIES && r >= 0; priority++)
                if (wanted & ~have & 1U << priority)
                        r = dcb_add_dscp(link, &(DscpEntry){ dscp, priority }, error);
        for (uint32_t priority = 0; priority < PRIORITIES && r >= 0; priority++)
                if (have & ~wanted & 1U << priority)
                        r = dcb_delete_dscp(link, &(DscpEntry){ dscp, priority }, error);
        return r;
}

const Kind dscp_kind = {
        .name = "dscp",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .keys = { "priority", "pfc" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_TARGET,
        .finding = "qos.mismatch",
        .title = "the priority",
        .want_for = dscp_want,
        .get = dscp_get,
        .set = dscp_set,
};
