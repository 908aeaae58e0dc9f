/* SPDX-License-Identifier: MIT */

/* (pause, eth1) → rx,tx
 *
 * Global pause. mlx4 and mlx5 turn it off when PFC comes, and leave it off when PFC goes. */

#include "host/ethtool.h"
#include "host/observe.h"
#include "kinds/dcb.h"
#include "model/driver.h"
#include "plan/step.h"

static void pause_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        int32_t on = network_number(at->network, "qos.pause");

        FOREACH(link, links.items, links.n)
                /* A driver that has no pause settings has it off. */
                if (on > 0)
                        want_or_object(w, at, *link, "rx,tx", NULL);
                else if (on == 0 && link_value(host_link(w->host, *link), "pause"))
                        want(w, at, *link, "off");
}

/* After all networks, as one of them may give the value. */
static void pause_keep(Wants *w) {
        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                Strings links = attachment_cabled_links(at, w->arena);

                FOREACH(link, links.items, links.n)
                        if (link_wanted_pfc(w, *link) > 0 &&
                            !(driver_of_link(w->host, host_link(w->host, *link))->habits &
                              HABIT_PAUSE_APART))
                                want_kept(w, *link);
        }
}

static Reading pause_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, "pause", "pause settings", arena);
}

/* ice refuses a change of pause while PFC is on, and a later write of PFC would clear it again. */
static void pause_assess(Step *step, const Plan *plan, const Host *host) {
        const char *pfc = plan_final_value(plan, &pfc_kind, step->target);
        const Link *link = host_link(host, step->target);

        qos_assess(step, plan, host);
        if (!streq(step->to, "off") && link && link->pfc > 0 && pfc &&
            !streq(pfc, pfc_kind.get(host, step->target, plan->arena).value))
                step_hold(step, HOLD_FOLLOWS, NULL);
}

static int pause_set(const Host *host, const char *target, const char *value, Error *error) {
        return ethtool_set_pause(host_link(host, target), value, error);
}

const Kind pause_kind = {
        .name = "pause",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "qos.mismatch",
        .title = "global pause",
        .want_for = pause_want,
        .want = pause_keep,
        .get = pause_get,
        .assess = pause_assess,
        .set = pause_set,
};
