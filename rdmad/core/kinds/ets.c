/* SPDX-License-Identifier: MIT */

/* (ets, eth1) → 0,1,2,4,5,6,7:50% 3:50% */

#include <stdlib.h>

#include "host/dcb.h"
#include "host/observe.h"
#include "kinds/dcb.h"
#include "model/driver.h"
#include "plan/ledger.h"
#include "plan/step.h"

#define ALL_PRIORITIES 0xffU

/* The lossless priorities get a class of their own, and half of the bandwidth while the other is busy too.
 */
static Ets split_by_pfc(unsigned pfc) {
        Ets ets = { .algorithm = { ETS_SHARED }, .percent = { 100 } };

        if (pfc == ALL_PRIORITIES)
                return ets;
        for (unsigned priority = 0; priority < PRIORITIES; priority++)
                ets.class_of[priority] = pfc >> priority & 1;
        ets.algorithm[1] = ETS_SHARED;
        ets.percent[0] = ets.percent[1] = 50;
        return ets;
}

/* Classes that another tool has made stay, if they keep the lossless priorities apart, or if PFC is on
 * already. */
static void want_for_pfc(Wants *w, const Attachment *at, const Link *link, unsigned pfc) {
        const LedgerEntry *entry = ledger_find(w->ledger, &ets_kind, link->name);
        Ets ets = ets_from_text(entry ? entry->found : link_value(link, "ets") ?: "");

        if (!entry && link->pfc == (int32_t) pfc)
                return;
        if (pfc == ALL_PRIORITIES || (ets_classes_of(&ets, pfc) & ets_classes_of(&ets, ~pfc)))
                ets = split_by_pfc(pfc);
        want_dcb(w, at, link->name, ets_to_text(&ets, w->arena));
}

/* A priority without a share joins the first that has one and is as lossless as itself, so that it does not
 * starve. */
static unsigned find_leader(const uint8_t *percent, unsigned pfc, unsigned priority) {
        const uint8_t *alike = FIND(each, percent, PRIORITIES,
                                    *each > 0 && !((pfc >> (each - percent) ^ pfc >> priority) & 1));

        return (unsigned) ((alike ?: FIND(each, percent, PRIORITIES, *each > 0)) - percent);
}

/* Each priority that has a share, and that of the congestion notifications, gets a class: that of its own
 * number, or where classes are few, the next one. */
static Ets ets_from_shares(const NetworkSpec *network, unsigned pfc, bool few, bool fixed) {
        int32_t strict = network_number(network, "qos.cnp_priority");
        char *text = (char *) network_value(network, "qos.ets");
        uint8_t percent[PRIORITIES], next = 0;
        Ets ets = {};

        FOREACH(each, percent, PRIORITIES)
                *each = (uint8_t) strtoul(text, &text, 10);
        if (strict >= 0 && percent[strict] > 0)
                strict = -1;

        for (uint8_t priority = 0; priority < PRIORITIES; priority++)
                if (priority != strict && (percent[priority] > 0 || fixed)) {
                        uint8_t class = ets.class_of[priority] = few ? next++ : priority;

                        ets.algorithm[class] = ETS_SHARED;
                        ets.percent[class] = percent[priority];
                }
        for (uint8_t priority = 0; priority < PRIORITIES; priority++)
                if (priority == strict)
                        ets.class_of[priority] = few ? next : priority;
                else if (percent[priority] == 0 && !fixed)
                        ets.class_of[priority] = ets.class_of[find_leader(percent, pfc, priority)];
        return ets;
}

static void want_shares(Wants *w, const Attachment *at, const char *name) {
        const Link *link = host_link(w->host, name);
        unsigned habits = driver_of_link(w->host, link)->habits;
        uint32_t limit = text_number(link_value(link, "ets_cap") ?: "0") ?: PRIORITIES;
        int32_t pfc = link_wanted_pfc(w, name);
        bool fixed = habits & HABIT_DSCP_RESETS_DCB;
        Ets ets = ets_from_shares(at->network, (unsigned) MAX(pfc < 0 && link ? link->pfc : pfc, 0),
                                  !fixed && ((habits & HABIT_PFC_NEEDS_ETS) || limit < PRIORITIES), fixed);
        const char *text = ets_to_text(&ets, w->arena);
        unsigned n = 32U - (unsigned) __builtin_clz(ets_classes_of(&ets, ALL_PRIORITIES));

        if (n > limit)
                want_or_object(w, at, name, text,
                               arena_printf(w->arena, "that takes %u traffic classes, and %s has at most %u",
                                            n, name, limit));
        else
                want_dcb(w, at, name, text);
}

static void ets_want(Wants *w, const Attachment *at) {
        Strings links = network_value(at->network, "qos.ets") ? attachment_cabled_links(at, w->arena)
                                                              : (Strings){};

        FOREACH(name, links.items, links.n)
                want_shares(w, at, *name);
}

/* Shares that have left the file go back at once, and the classes only with the last DSCP entry. */
static void want_under_dscp(Wants *w, const Attachment *at, const Link *link) {
        const LedgerEntry *entry = ledger_find(w->ledger, &ets_kind, link->name);

        if (!entry || !entry->was_asked) {
                want_kept(w, link->name);
                return;
        }

        Ets ets = ets_from_text(entry->found);
        for (uint8_t priority = 0; priority < PRIORITIES; priority++)
                ets.class_of[priority] = priority;
        want_dcb(w, at, link->name, ets_to_text(&ets, w->arena));
}

static void want_for_link(Wants *w, const Attachment *at, const Link *link) {
        unsigned habits = driver_of_link(w->host, link)->habits;
        int32_t pfc = link_wanted_pfc(w, link->name);

        if ((habits & HABIT_PFC_NEEDS_ETS) && pfc > 0)
                want_for_pfc(w, at, link, (unsigned) pfc);
        else if ((habits & HABIT_DSCP_RESETS_DCB) &&
                 (at->network->priority >= 0 || network_value(at->network, "qos.cnp_dscp")))
                want_under_dscp(w, at, link);
}

/* For the links whose ETS no network gives. */
static void ets_imply(Wants *w) {
        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                Strings links = attachment_cabled_links(at, w->arena);

                FOREACH(name, links.items, links.n)
                        if (host_link(w->host, *name) && at->network->manage != MANAGE_NOTHING &&
                            !plan_find_setting(w->plan, &ets_kind, *name))
                                want_for_link(w, at, host_link(w->host, *name));
        }
}

static Reading ets_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, "ets", "ETS", arena);
}

static void ets_assess(Step *step, const Plan *plan, const Host *host) {
        qos_assess(step, plan, host);
        dcb_assess(step, plan, host);
}

static int ets_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target);
        Ets ets = ets_from_text(value);
        int r;

        r = dcb_set_ets(link, &ets, error);

        /* Such a driver picks the lossless queues only when PFC is written. If this fails, PFC is about to
         * change. */
        if (r >= 0 && link->pfc > 0 && (driver_of_link(host, link)->habits & HABIT_PFC_NEEDS_ETS))
                (void) dcb_set_pfc(link, (uint8_t) link->pfc, NULL);
        return dcb_explain(link, r, error);
}

/* bnxt opens the NIC anew for another number of classes, and ice for any change. */
const Kind ets_kind = {
        .name = "ets",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "qos.mismatch",
        .title = "ETS",
        .want_for = ets_want,
        .want = ets_imply,
        .get = ets_get,
        .assess = ets_assess,
        .set = ets_set,
};
