/* SPDX-License-Identifier: MIT */

/* On each link that has a cable, as a bond has no DCB. The values are lists of priorities.
 *
 * (pfc, eth1) → 3,4
 * (dscp, eth1/26) → 3 */

#include "host/dcb.h"
#include "kinds/dcb.h"
#include "model/driver.h"
#include "plan/step.h"

static const char *mask_text(Arena *arena, unsigned mask) {
        return mask != 0 ? priorities_to_text(mask, arena) : NONE;
}

static Reading dcb_reading(const Link *link, unsigned mask, Arena *arena) {
        if (link->pfc < 0)
                return reading_unavailable(arena, "the driver of %s has no DCB", link->name);

        return reading_on_link(link, mask_text(arena, mask));
}

/* The flag that the firmware's agent runs by is rdmad's to change only if the file asks for that. */
const char *link_wanted_dcbx(const Host *host, const NetworkSpec *network, const Link *link) {
        bool implied = network_number(network, "lossless") > 0 && driver_of_link(host, link)->agent_flag;

        return network_value(network, "qos.dcbx") ?: implied ? "host" : NULL;
}

void want_dcb(Wants *w, const Attachment *at, const char *target, const char *value) {
        const Setting *setting = want(w, at, target, value);
        const Link *link = target_link(w->host, target);
        const Driver *driver = driver_of_link(w->host, link);

        if (setting->only_checked || streq(setting->reading.value, value) ||
            !(driver->habits & HABIT_NEEDS_HOST_DCBX))
                return;

        const char *owner = (driver->agent_flag ? plan_final_value(w->plan, &dcbx_kind, link->name) : NULL)
                                    ?: link_value(link, "dcbx");
        if (streq(owner, "firmware"))
                plan_object(
                        w->plan, false,
                        "the firmware of %s owns its DCB settings, so the host cannot change them; %s, or set them on the switch",
                        link->name, driver->stop_agent);
}

void dcb_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = target_link(host, step->target);

        if (link && link->up && (driver_of_link(host, link)->habits & HABIT_DCB_REOPENS))
                step_affect_target(step, plan, EFFECT_DOWN);
}

void qos_assess(Step *step, const Plan *plan, const Host *host) {
        if (!(driver_of_link(host, target_link(host, step->target))->habits & HABIT_QUIET_QOS))
                step_disturb(step, plan, step->target);
}

int dcb_explain(const Link *link, int result, Error *error) {
        if (result == -EINVAL && link->master)
                return error_set(error, result,
                                 "%s; some drivers take no DCB settings while the port is in a bond",
                                 error->message);
        if (result == -EINVAL && streq(link_value(link, "dcbx"), "firmware"))
                return error_set(error, result, "%s; the firmware of %s owns its DCB settings",
                                 error->message, link->name);
        return result;
}

int32_t link_wanted_pfc(const Wants *w, const char *link) {
        int32_t mask = -1;

        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                Strings links = attachment_cabled_links(at, w->arena);

                if (at->network->pfc >= 0 && at->network->manage != MANAGE_NOTHING &&
                    strings_contain(&links, link))
                        mask = MAX(mask, 0) | at->network->pfc;
        }
        return mask;
}

static void pfc_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        if (at->network->pfc < 0)
                return;

        FOREACH(name, links.items, links.n) {
                const Link *link = host_link(w->host, *name);

                want_dcb(w, at, *name, mask_text(w->arena, (unsigned) at->network->pfc));
                if (link && link->pfc < 0 && network_number(at->network, "lossless") > 0)
                        plan_warn(
                                w->plan,
                                "the driver of %s has no DCB, so the host cannot make it lossless; for a VF or in a VM, do that on the physical function and give the network only its `dscp`",
                                *name);
        }
}

static const char *pfc_merge(Arena *arena, const char *a, const char *b) {
        return mask_text(arena, priorities_from_text(a) | priorities_from_text(b));
}

static Reading pfc_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);

        return link ? dcb_reading(link, (unsigned) link->pfc, arena) : reading_without_link(target, arena);
}

static void pfc_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = host_link(host, step->target);
        const char *classes = plan_final_value(plan, &ets_kind, step->target),
                   *limit = link_value(link, "pfc_cap");

        dcb_assess(step, plan, host);
        if (!step->setting || !classes || !limit ||
            !(driver_of_link(host, link)->habits & HABIT_PFC_NEEDS_ETS))
                return;

        Ets ets = ets_from_text(classes);
        int n = __builtin_popcount(ets_classes_of(&ets, priorities_from_text(step->to)));
        if ((uint32_t) n > text_number(limit))
                step_refuse(step, plan,
                            "that takes PFC on %d traffic classes, and %s can have it on at most %s", n,
                            link->name, limit);
}

static int pfc_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target);

        return dcb_explain(link, dcb_set_pfc(link, priorities_from_text(value), error), error);
}

/* mlx5 toggles the link for a change of PFC, and may reset its channels for one of the DSCP map. */
const Kind pfc_kind = {
        .name = "pfc",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .keys = { "pfc", "lossless", "qos" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_TARGET,
        .finding = "qos.mismatch",
        .title = "PFC",
        .want_for = pfc_want,
        .merge = pfc_merge,
        .get = pfc_get,
        .assess = pfc_assess,
        .set = pfc_set,
};

static void want_entry(Wants *w, const Attachment *at, int32_t dscp, int32_t priority) {
        Strings links = attachment_cabled_links(at, w->arena);

        if (dscp >= 0 && priority >= 0)
                FOREACH(link, links.items, links.n)
                        want_dcb(w, at, arena_printf(w->arena, "%s/%d", *link, dscp),
                                 number_text(w->arena, priority));
}

/* There is no switch for trust: a port that has an entry trusts DSCP. */
static void dscp_want(Wants *w, const Attachment *at) {
        want_entry(w, at, at->network->dscp, at->network->priority);
        want_entry(w, at, network_number(at->network, "qos.cnp_dscp"),
                   network_number(at->network, "qos.cnp_priority"));
}

static Reading dscp_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        return dcb_reading(link, link_dscp_priorities(link, text_number(target_split(target).rest)), arena);
}

static int dscp_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = target_link(host, target);
        int r;

        r = dcb_set_dscp(link, text_number(target_split(target).rest), priorities_from_text(value),
                         driver_of_link(host, link)->habits & HABIT_REPLACES_DSCP, error);
        return dcb_explain(link, r, error);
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
        .assess = dcb_assess,
        .set = dscp_set,
};
