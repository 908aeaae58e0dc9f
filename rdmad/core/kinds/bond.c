/* SPDX-License-Identifier: MIT */

/* (bond, bond0) → 802.3ad miimon=100 lacp_rate=fast xmit_hash_policy=layer3+4
 * (member, eth1) → bond0 */

#include "host/link.h"
#include "plan/step.h"

static const char *options_to_text(Arena *arena, const BondOptions *options) {
        const char *text = arena_printf(arena, "%s miimon=%u",
                                        word_of(&bond_mode_words, options->mode) ?: "unknown",
                                        options->miimon);

        if (options->mode == BOND_802_3AD)
                text = arena_printf(arena, "%s lacp_rate=%s", text,
                                    word_of(&lacp_rate_words, options->lacp_rate) ?: "unknown");
        if (options->mode != BOND_ACTIVE_BACKUP)
                text = arena_printf(arena, "%s xmit_hash_policy=%s", text,
                                    word_of(&hash_policy_words, options->xmit_hash_policy) ?: "unknown");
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

        if (link && !link_is_bond(link))
                return reading_unavailable(arena, "%s exists, and is not a bond", target);

        return (Reading){ .value = link ? options_to_text(arena, &link->bond) : NONE };
}

/* The mode and the LACP rate change only while the bond is down and empty. */
static bool takes_emptying(const BondOptions *from, const BondOptions *to) {
        return from->mode != to->mode || (to->mode == BOND_802_3AD && from->lacp_rate != to->lacp_rate);
}

/* Given no MAC, a bond gets one from udev that is made of the machine id and its name, and so is the same on
 * every node whose disk was cloned. */
static void choose_mac(Step *step, const Plan *plan, const Host *host) {
        FOREACH(setting, plan->settings, plan->n_settings) {
                const Link *member = setting->kind == &member_kind && streq(setting->value, step->target)
                                             ? host_link(host, setting->target)
                                             : NULL;

                if (member) {
                        step->detail = member->layer == LAYER_ETHERNET
                                               ? (member->permanent_mac ?: member->mac)
                                               : NULL;
                        return;
                }
        }
        if (step->setting)
                step_wait(step, plan, "none of its members is there");
}

static void bond_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *bond = host_link(host, step->target);
        BondOptions options = options_from_text(step->to);

        if (!step->from)
                step_refuse(step, plan, "%s exists, and is not a bond", step->target);
        else if (!bond)
                choose_mac(step, plan, host);
        else
                step_affect_target(step, plan,
                                   streq(step->to, NONE)                   ? EFFECT_DELETE
                                   : takes_emptying(&bond->bond, &options) ? EFFECT_EMPTY
                                                                           : EFFECT_NONE);
}

static int members_set_master(const Host *host, const Link *bond, uint32_t master, Error *error) {
        int r = 0;

        FOREACH(link, host->links, host->n_links)
                if (r >= 0 && streq(link->master, bond->name))
                        r = link_set_master(link->ifindex, master, error);
        return r;
}

/* Changes a bond in place, so that it keeps its MAC, its IPv4 addresses and its VLANs. */
static int bond_change(const Host *host, const Link *bond, const BondOptions *options, Error *error) {
        int r;

        if (!takes_emptying(&bond->bond, options))
                return link_change_bond(bond, options, error);

        r = link_set_up(bond->ifindex, false, error);
        if (r >= 0)
                r = members_set_master(host, bond, 0, error);

        /* An empty bond forgets its MAC. */
        if (r >= 0 && bond->layer == LAYER_ETHERNET)
                r = link_set_mac(bond->ifindex, bond->mac, error);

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

static int bond_set(const Host *host, Attempt *attempt) {
        const Link *link = host_link(host, attempt->target);
        BondOptions options = options_from_text(attempt->to);

        if (streq(attempt->to, NONE))
                return link_delete(link->ifindex, &attempt->error);

        return link ? bond_change(host, link, &options, &attempt->error)
                    : link_add_bond(attempt->target, attempt->detail, &options, &attempt->error);
}

static void bond_finish(const Host *host, Attempt *attempts, size_t n) {
        FOREACH(attempt, attempts, n)
                attempt->result = bond_set(host, attempt);
}

const Kind bond_kind = {
        .name = "bond",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS | KIND_MAKES_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = bond_want,
        .get = bond_get,
        .assess = bond_assess,
        .finish = bond_finish,
};

static void member_want(Wants *w, const Attachment *at) {
        if (at->bond)
                FOREACH(member, at->members.items, at->members.n)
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

        step_affect_target(step, plan, step->setting ? EFFECT_JOIN : EFFECT_DOWN);

        /* Hardware makes the RDMA devices of the whole bond anew when one member comes or goes. */
        if (link && host_device_at(host, link->pci) && host_link(host, step->to))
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

static bool has_left(const Link *link, const Attempt *attempts, size_t n) {
        return FIND(attempt, attempts, n, attempt->result >= 0 && streq(attempt->target, link->name));
}

/* A member that leaves takes its MAC with it, and no two links on a switch may have the same. */
static void member_finish(const Host *host, Attempt *attempts, size_t n) {
        FOREACH(attempt, attempts, n) {
                const Link *link = host_link(host, attempt->target), *bond = link->master_link;

                if (attempt->result < 0 || !link_is_bond(bond) || !streq(bond->mac, link->permanent_mac))
                        continue;

                FOREACH(other, host->links, host->n_links)
                        if (streq(other->master, bond->name) && other->permanent_mac &&
                            !has_left(other, attempts, n)) {
                                attempt->result = link_set_mac(bond->ifindex, other->permanent_mac,
                                                               &attempt->error);
                                break;
                        }
        }
}

/* Also observes the master that the link has left, and may go back to. */
static void member_observe(ObserveOptions *options, const Spec *spec, const LedgerEntry *entry,
                           Arena *arena) {
        if (entry && !streq(entry->found, NONE))
                scope_add_link(&options->scope, entry->found, arena);
}

const Kind member_kind = {
        .name = "member",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW,
        .disturbs = DISTURBS_ASSESSED,
        .observe = member_observe,
        .want_for = member_want,
        .get = member_get,
        .assess = member_assess,
        .set = member_set,
        .finish = member_finish,
};
