/* SPDX-License-Identifier: MIT */

/* What new rdma_cm connections use. The target is a PCI address and a port, or the link under a soft device.
 *
 * (roce, 0000:18:00.0/1) → v2
 * (tos, eth0) → 106
 *
 * And what MLNX_OFED puts in place of the traffic class of any connected queue pair.
 *
 * (tclass, 0000:18:00.0/1) → 106 */

#include "host/cm.h"
#include "host/sysfs.h"
#include "plan/step.h"

#define BY_RULE ", and by rule "

static const char *port_target(const Device *device, const Port *port, Arena *arena) {
        return device->soft || !device->pci ? port->netdev
                                            : arena_printf(arena, "%s/%u", device->pci, port->number);
}

static PortRef find_port(const Host *host, const char *target) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        FOREACH_PORT(device, port, host)
                if (streq(port_target(device, port, arena), target))
                        return (PortRef){ device, port };
        return (PortRef){};
}

/* Whether this plan takes the link out of the network's bond. A member that another tool has added stays. */
static bool leaves_bond(const Wants *w, const Attachment *at, const char *netdev) {
        const Link *link = host_link(w->host, netdev);

        if (!link || !streq(link->master, at->trunk))
                return false;

        const Setting *wanted = plan_find_setting(w->plan, &member_kind, netdev);
        const LedgerEntry *entry = ledger_find(w->ledger, &member_kind, netdev);
        return wanted ? !streq(wanted->value, link->master) : entry && !streq(entry->found, link->master);
}

/* Wants the value on every port of the network: without hardware LAG, each member has one. */
static void cm_want(Wants *w, const Attachment *at, const char *value) {
        bool found = false;

        FOREACH_PORT(device, port, w->host) {
                const char *target = port_target(device, port, w->arena);
                bool serves = port_serves(w->host, device, port, host_link(w->host, at->base)) ||
                              (!device->soft && strings_contain(&at->members, port->netdev));

                if (target && serves && !port->internal && !leaves_bond(w, at, port->netdev)) {
                        want(w, at, target, value);
                        found = true;
                }
        }
        if (!found)
                want(w, at, at->trunk, value);
}

static void roce_want(Wants *w, const Attachment *at) {
        if (at->network->roce != ROCE_UNSET)
                cm_want(w, at, word_of(&roce_version_words, at->network->roce));
}

static void tos_want(Wants *w, const Attachment *at) {
        if (at->network->dscp >= 0 && at->network->link != LINK_IP)
                cm_want(w, at, number_text(w->arena, network_tos(at->network)));
}

static Reading cm_reading(PortRef found, const char *value, const char *target, Arena *arena) {
        if (!found.port)
                return reading_unavailable(arena, "%s has no RDMA device", target);
        if (!value)
                return reading_unavailable(
                        arena,
                        "the rdma_cm defaults of %s cannot be read: that takes configfs, the module rdma_cm, and rdmad",
                        found.device->name);

        return (Reading){ .value = value, .instance = found.device->index };
}

static Reading roce_get(const Host *host, const char *target, Arena *arena) {
        PortRef found = find_port(host, target);

        return cm_reading(found, found.port ? word_of(&roce_version_words, found.port->cm_version) : NULL,
                          target, arena);
}

static Reading tos_get(const Host *host, const char *target, Arena *arena) {
        PortRef found = find_port(host, target);

        return cm_reading(
                found, found.port && found.port->cm_tos >= 0 ? number_text(arena, found.port->cm_tos) : NULL,
                target, arena);
}

static void cm_assess(Step *step, const Plan *plan, const Host *host) {
        if (!step->from)
                (void) step_follow(step, plan, &soft_kind, step->target);
}

static int roce_set(const Host *host, const char *target, const char *value, Error *error) {
        PortRef found = find_port(host, target);

        return cm_set_version(found.device, found.port, (RoceVersion) word_find(&roce_version_words, value),
                              error);
}

static int tos_set(const Host *host, const char *target, const char *value, Error *error) {
        PortRef found = find_port(host, target);

        return cm_set_tos(found.device, found.port, value, error);
}

const Kind roce_kind = {
        .name = "roce",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_CM,
        .keys = { "roce" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_NOTHING,
        .want_for = roce_want,
        .get = roce_get,
        .assess = cm_assess,
        .set = roce_set,
};

const Kind tos_kind = {
        .name = "tos",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_CM,
        .keys = { "dscp", "lossless" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_NOTHING,
        .finding = "qos.mismatch",
        .title = "the default traffic class",
        .want_for = tos_want,
        .get = tos_get,
        .assess = cm_assess,
        .set = tos_set,
};

static bool overrides_class(const Port *port, const char *wanted, Arena *arena) {
        return (port->forced_class >= 0 && !streq(number_text(arena, port->forced_class), wanted)) ||
               FIND(class, port->ruled_classes.items, port->ruled_classes.n, !streq(*class, wanted));
}

static void tclass_want(Wants *w, const Attachment *at) {
        const char *value = number_text(w->arena, network_tos(at->network));

        if (at->network->dscp < 0 || !at->port || !at->port->has_class_override)
                return;

        /* A file without `lossless` never asked for the class of other programs to be changed. */
        if (network_number(at->network, "lossless") > 0)
                want(w, at, port_target(at->device, at->port, w->arena), value);
        else if (overrides_class(at->port, value, w->arena))
                want_checked(w, at, port_target(at->device, at->port, w->arena), value);
}

static Reading tclass_get(const Host *host, const char *target, Arena *arena) {
        PortRef found = find_port(host, target);

        if (!found.port || !found.port->has_class_override)
                return reading_unavailable(arena, "%s has no RDMA device with MLNX_OFED's traffic_class",
                                           target);

        const Strings *ruled = &found.port->ruled_classes;
        const char *value = found.port->forced_class >= 0 ? number_text(arena, found.port->forced_class)
                                                          : NONE;
        if (ruled->n > 0)
                value = arena_printf(arena, "%s" BY_RULE "%s", value, strings_join(arena, ruled, " or "));
        return (Reading){ .value = value, .instance = found.device->index };
}

static bool tclass_equal(const char *have, const char *want) {
        const char *rules = startswith(have, want);

        return streq(have, want) || (rules && streq(startswith(rules, BY_RULE), want));
}

static int tclass_set(const Host *host, const char *target, const char *value, Error *error) {
        PortRef found = find_port(host, target);
        int r = sysfs_set_class_override(found.device, found.port,
                                         startswith(value, NONE) ? -1 : (int32_t) text_number(value));

        return r < 0 ? error_set(error, r, "%m") : 0;
}

/* The firmware may change the class of queue pairs that exist. */
static void tclass_assess(Step *step, const Plan *plan, const Host *host) {
        PortRef found = find_port(host, step->target);

        if (found.port)
                step_disturb(step, plan, found.port->netdev);
}

const Kind tclass_kind = {
        .name = "tclass",
        .flags = KIND_CHECKED,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "qos.mismatch",
        .title = "MLNX_OFED's traffic_class",
        .want_for = tclass_want,
        .get = tclass_get,
        .equal = tclass_equal,
        .assess = tclass_assess,
        .set = tclass_set,
};
