/* SPDX-License-Identifier: MIT */

/* (ets, eth1) → 0,1,2,4,5,6,7:50% 3:50% */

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

static void want_for_link(Wants *w, const Attachment *at, const Link *link) {
        unsigned habits = driver_of_link(w->host, link)->habits;
        int32_t pfc = link_wanted_pfc(w, link->name);

        if ((habits & HABIT_PFC_NEEDS_ETS) && pfc > 0)
                want_for_pfc(w, at, link, (unsigned) pfc);
        else if ((habits & HABIT_DSCP_RESETS_DCB) && at->network->priority >= 0)
                want_kept(w, link->name);
}

static void ets_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        FOREACH(name, links.items, links.n)
                if (host_link(w->host, *name) && at->network->manage != MANAGE_NOTHING)
                        want_for_link(w, at, host_link(w->host, *name));
}

static Reading ets_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, "ets", "ETS", arena);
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
        .disturbs = DISTURBS_TARGET,
        .finding = "qos.mismatch",
        .title = "ETS",
        .want_for = ets_want,
        .get = ets_get,
        .assess = dcb_assess,
        .set = ets_set,
};
