/* SPDX-License-Identifier: MIT */

/* Who decides a port's DCB settings, and the length of its cable, from which PFC's headroom follows.
 *
 * (dcbx, eth1) → host
 * (cable, eth1) → 5 */

#include "host/dcb.h"
#include "host/ethtool.h"
#include "host/observe.h"
#include "kinds/dcb.h"
#include "model/driver.h"
#include "plan/step.h"

static void dcbx_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        FOREACH(name, links.items, links.n) {
                const Link *link = host_link(w->host, *name);
                const Driver *driver = driver_of_link(w->host, link);
                const char *owner = link_wanted_dcbx(w->host, at->network, link), *obstacle = NULL;

                if ((driver->habits & HABIT_NEEDS_HOST_DCBX) && !driver->agent_flag)
                        obstacle =
                                streq(owner, "host")
                                        ? arena_printf(w->arena,
                                                       "the host cannot take DCB from this firmware; %s",
                                                       driver->stop_agent)
                                        : "the host cannot hand DCB to this firmware; turn its agent on in the card's NVRAM";
                if (owner)
                        want_or_object(w, at, *name, owner, obstacle);
        }
}

static Reading dcbx_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, "dcbx", "DCBX mode", arena);
}

/* Once such a firmware has DCB again, nothing else can be put back. That can take more than one round, as
 * ETS cannot be as it was until the last DSCP entry has gone. */
static void dcbx_assess(Step *step, const Plan *plan, const Host *host) {
        static const Kind *const others[] = { &ets_kind, &pfc_kind };

        if (!streq(step->to, "firmware") ||
            !(driver_of_link(host, host_link(host, step->target))->habits & HABIT_NEEDS_HOST_DCBX))
                return;

        FOREACH(kind, others, ELEMENTSOF(others)) {
                const char *value = plan_final_value(plan, *kind, step->target);

                if (value && !streq(value, (*kind)->get(host, step->target, plan->arena).value))
                        step_hold(step, HOLD_FOLLOWS, NULL);
        }
}

static int dcbx_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target);
        const char *flag = driver_of_link(host, link)->agent_flag;
        bool to_host = streq(value, "host");

        if (!flag)
                return dcb_set_owner(link, to_host, error);

        _cleanup_free_ char *name = xasprintf("flags.%s", flag);
        return ethtool_set(link, name, to_host ? "off" : "on", error);
}

/* The other side may have other settings, which then come into force. */
const Kind dcbx_kind = {
        .name = "dcbx",
        .flags = KIND_ON_LINK | KIND_CHECKED | KIND_RESHAPES,
        .needs = OBSERVE_DCB,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_TARGET,
        .finding = "qos.mismatch",
        .title = "the DCBX mode",
        .want_for = dcbx_want,
        .get = dcbx_get,
        .assess = dcbx_assess,
        .set = dcbx_set,
};

static void cable_want(Wants *w, const Attachment *at) {
        const char *metres = network_value(at->network, "qos.cable");
        Strings links = metres ? attachment_cabled_links(at, w->arena) : (Strings){};

        FOREACH(name, links.items, links.n) {
                const Driver *driver = driver_of_link(w->host, host_link(w->host, *name));

                if (driver->name && !(driver->habits & HABIT_CABLE_LENGTH))
                        plan_warn(
                                w->plan,
                                "the driver of %s takes no cable length; its firmware sizes the buffers for PFC",
                                *name);
                else
                        want_or_object(w, at, *name, metres, NULL);
        }
}

static Reading cable_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, "cable", "DCB", arena);
}

static int cable_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = host_link(host, target);

        return dcb_explain(link, dcb_set_cable(link, (uint16_t) text_number(value), error), error);
}

const Kind cable_kind = {
        .name = "cable",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_DCB,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_NOTHING,
        .finding = "qos.mismatch",
        .title = "the cable length",
        .want_for = cable_want,
        .get = cable_get,
        .set = cable_set,
};
