/* SPDX-License-Identifier: MIT */

/* (congestion, eth1/cnp_dscp) → 48, and (congestion, eth1/ecn_np.3) → 1 */

#include "host/congestion.h"
#include "host/observe.h"
#include "model/driver.h"
#include "model/keys.h"
#include "plan/step.h"

/* Says whether any of the links has the setting. Of a hardware LAG, only one may. */
static bool want_where_present(Wants *w, const Attachment *at, const char *name, const char *value) {
        Strings links = attachment_cabled_links(at, w->arena);
        bool found = false;

        FOREACH(link, links.items, links.n)
                if (link_value(host_link(w->host, *link), name)) {
                        want(w, at, arena_printf(w->arena, "%s/%s", *link, name), value);
                        found = true;
                }
        return found;
}

static bool want_ecn(Wants *w, const Attachment *at, const char *value) {
        bool found = false;

        for (int priority = 0; priority < PRIORITIES; priority++)
                if (at->network->priority < 0 || at->network->priority == priority) {
                        found |= want_where_present(w, at, arena_printf(w->arena, "ecn_np.%d", priority),
                                                    value);
                        found |= want_where_present(w, at, arena_printf(w->arena, "ecn_rp.%d", priority),
                                                    value);
                }
        return found;
}

static void congestion_want(Wants *w, const Attachment *at) {
        const char *ecn = network_value(at->network, "qos.ecn"),
                   *dscp = network_value(at->network, "qos.cnp_dscp");
        Strings lacking = {};

        if (ecn && !want_ecn(w, at, ecn))
                strings_add(w->arena, &lacking, "ECN");
        if (dscp && !want_where_present(w, at, "cnp_dscp", dscp))
                strings_add(w->arena, &lacking, "the DSCP of congestion notifications");

        if (lacking.n > 0 && at->device)
                plan_warn(w->plan, "rdmad cannot set %s with this driver; %s",
                          strings_join(w->arena, &lacking, " or "),
                          driver_of_device(w->host, at->device)->congestion
                                  ?: at->device->soft
                                     ? "a soft device has no congestion control"
                                     : "use the vendor's tool, if the card has such a setting");
}

static Reading congestion_get(const Host *host, const char *target, Arena *arena) {
        Reading reading = reading_of_value(host, target, target_split(target).rest, "such setting", arena);
        const Device *device = reading.value ? host_device_at(host, target_link(host, target)->pci) : NULL;

        /* The files are made anew with the RDMA device. */
        reading.instance = device ? device->index : -1;
        return reading;
}

static int set_value(const Host *host, const char *target, const char *value, Error *error) {
        return congestion_set(target_link(host, target), target_split(target).rest, value, error);
}

const Kind congestion_kind = {
        .name = "congestion",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_CONGESTION,
        .keys = { "lossless", "qos" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_NOTHING,
        .finding = "qos.mismatch",
        .title = "the value",
        .want_for = congestion_want,
        .get = congestion_get,
        .set = set_value,
};
