/* SPDX-License-Identifier: MIT */

/* (bond, bond0) → 802.3ad miimon=100 lacp_rate=fast xmit_hash_policy=layer3+4
 * (member, eth1) → bond0 */

#include "bringup/plan.h"
#include "host/link.h"

static const char *options_to_text(Arena *arena, const BondOptions *options) {
        const char *text = arena_printf(arena, "%s miimon=%u",
                                        word_of(&bond_mode_words, (int) options->mode) ?: "unknown",
                                        options->miimon);

        if (options->mode == BOND_802_3AD)
                text = arena_printf(arena, "%s lacp_rate=%s", text,
                                    word_of(&lacp_rate_words, (int) options->lacp_rate) ?: "unknown");
        if (options->mode != BOND_ACTIVE_BACKUP)
                text = arena_printf(arena, "%s xmit_hash_policy=%s", text,
                                    word_of(&hash_policy_words, (int) options->xmit_hash_policy)
                                            ?: "unknown");
        return text;
}

static BondOptions options_from_text(const char *text) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings words = strings_split(arena, text, " ");
        BondOptions options = {};

        FOREACH(word, words.items, words.n) {
                const char *value;

                if ((value = startswith(*word, "miimon=")))
                        options.miimon = text_number(value);
                else if ((value = startswith(*word, "lacp_rate=")))
                        options.lacp_rate = (LacpRate) word_find(&lacp_rate_words, value);
                else if ((value = startswith(*word, "xmit_hash_policy=")))
                        options.xmit_hash_policy = (HashPolicy) word_find(&hash_policy_words, value);
                else
                        options.mode = (BondMode) word_find(&bond_mode_words, *word);
        }
        return options;
}

static void bond_want(Wants *w, const Attachment *at) {
        if (at->bond)
                want(w, at, at->bond->name, options_to_text(w->arena, &at->bond->options));
}

static Reading bond_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        if (link && !streq(link->kind, "bond"))
                return reading_unavailable(arena, "%s exists, and is not a bond", target);

        return (Reading){ .value = link ? options_to_text(arena, &link->bond) : NONE };
}

static void bond_assess(Step *step, const Plan *plan, const Host *host) {
        if (!step->from)
                step_refuse(step, plan, "%s exists, and is not a bond", step->target);
        step_disturb_target_if_set(step, plan, host);
}

static int members_set_master(const Host *host, const Link *bond, uint32_t master, Error *error) {
        int r = 0;

        FOREACH(link, host->links, host->n_links)
                if (r >= 0 && streq(link->master, bond->name))
                        r = link_set_master(link->ifindex, master, error);
        return r;
}

/* The mode and the LACP rate change only while the bond is down and empty. It keeps its addresses and VLANs.
 */
static int bond_change(const Host *host, const Link *bond, const BondOptions *options, Error *error) {
        int r;

        if (bond->bond.mode == options->mode &&
            (options->mode != BOND_802_3AD || bond->bond.lacp_rate == options->lacp_rate))
                return link_change_bond(bond, options, error);

        r = link_set_up(bond->ifindex, false, error);
        if (r >= 0)
                r = members_set_master(host, bond, 0, error);

        /* Outside 802.3ad the kernel would keep the LACP rate, and refuse to change it. */
        if (r >= 0 && bond->bond.mode == BOND_802_3AD) {
                BondOptions rate_only = bond->bond;

                rate_only.lacp_rate = options->lacp_rate;
                r = link_change_bond(bond, &rate_only, error);
        }
        if (r >= 0)
                r = link_change_bond(bond, options, error);

        int rejoined = members_set_master(host, bond, bond->ifindex, r < 0 ? NULL : error);
        (void) link_set_up(bond->ifindex, bond->up, NULL);
        return r < 0 ? r : rejoined;
}

static int bond_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target);

        if (streq(value, NONE))
                return link_delete(link->ifindex, error);

        BondOptions options = options_from_text(value);
        return link ? bond_change(host, link, &options, error) : link_add_bond(target, &options, error);
}

const Kind bond_kind = {
        .name = "bond",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS,
        .want_for = bond_want,
        .get = bond_get,
        .assess = bond_assess,
        .set = bond_set,
};

static void member_want(Wants *w, const Attachment *at) {
        FOREACH(member, at->members.items, at->bond ? at->members.n : 0)
                want(w, at, *member, at->bond->name);
}

static Reading member_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        return link ? reading_on_link(link, link->master ?: NONE) : reading_without_link(target, arena);
}

static void member_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = host_link(host, step->target);

        if (link && !streq(step->to, NONE) && !host_link(host, step->to) &&
            !step_follow(step, plan, &bond_kind, step->to))
                step_wait(step, plan, "there is no link %s", step->to);

        /* Hardware makes the RDMA devices of the whole bond anew when one member comes or goes. */
        step_disturb_target(step, plan, host);
        if (link && link->pci && host_link(host, step->to))
                FOREACH(device, host->devices, host->n_devices)
                        if (!device->soft && streq(device->pci, link->pci))
                                step_disturb(step, plan, step->to);
}

static int member_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target),
                   *master = streq(value, NONE) ? NULL : host_link(host, value);
        int r;

        /* A link has to be down to join. */
        r = master ? link_set_up(link->ifindex, false, error) : 0;
        return r < 0 ? r : link_set_master(link->ifindex, master ? master->ifindex : 0, error);
}

const Kind member_kind = {
        .name = "member",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW,
        .want_for = member_want,
        .get = member_get,
        .assess = member_assess,
        .set = member_set,
};
