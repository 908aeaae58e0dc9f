/* SPDX-License-Identifier: MIT */

/* (irq, eth1/irq.53) → 4
 *
 * The numbers change when a driver starts anew, and the settings with them. */

#include "host/irq.h"
#include "host/observe.h"
#include "model/spread.h"
#include "plan/step.h"

static const char *find_obstacle(const Wants *w, const Link *link, const char *value, const Cpus *usable) {
        if (!host_function(w->host, link->pci))
                return arena_printf(w->arena, "%s is no PCI card, and so has no interrupts", link->name);
        if (usable->n < (streq(value, "local") ? 1 : cpus_parse(value, w->arena).n))
                return arena_printf(
                        w->arena, "this node has only the CPUs %s online, not all of %s",
                        named_value_find(w->host->values, w->host->n_values, "cpus") ?: "(unknown)", value);
        return NULL;
}

static void want_on_link(Wants *w, const Attachment *at, const Link *link, const char *value) {
        const PciFunction *function = host_function(w->host, link->pci);
        Cpus cpus = irq_list_cpus(w->host, function, value, w->arena);
        const char *obstacle = find_obstacle(w, link, value, &cpus);
        size_t n;

        if (obstacle) {
                want_or_object(w, at, arena_printf(w->arena, "%s/irq", link->name), value, obstacle);
                return;
        }

        NamedValue *spread = irq_spread(function, &cpus, w->arena, &n);
        FOREACH(irq, spread, n)
                want(w, at, arena_printf(w->arena, "%s/%s", link->name, irq->name), irq->value);

        const char *exemption = irq_find_exemption(w->host, function, w->arena);
        if (exemption)
                plan_warn(
                        w->plan,
                        "irqbalance will move the interrupts back; add %s to IRQBALANCE_ARGS in /etc/default/irqbalance or /etc/sysconfig/irqbalance, and restart it",
                        exemption);
}

static void irq_want(Wants *w, const Attachment *at) {
        const char *value = network_value(at->network, "irq");
        Strings links = value ? attachment_cabled_links(at, w->arena) : (Strings){};

        FOREACH(name, links.items, links.n)
                if (host_link(w->host, *name))
                        want_on_link(w, at, host_link(w->host, *name), value);
}

/* Some drivers place their interrupts at each opening, which must not count as a rival's doing. */
static Reading irq_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);
        const char *cpus = link ? function_value(host_function(host, link->pci), target_split(target).rest)
                                : NULL;

        if (!cpus)
                return reading_unavailable(arena, "there is no such interrupt");
        return (Reading){ .value = cpus, .instance = (int64_t) link->carrier_changes << 31 | link->ifindex };
}

static bool irq_is_outdated(const Plan *plan, const Host *host, const char *target) {
        return target_link(host, target) && target_link(host, target)->up;
}

static int set_cpus(const Host *host, const char *target, const char *value, Error *error) {
        return irq_set(strrchr(target, '.') + 1, value, error);
}

const Kind irq_kind = {
        .name = "irq",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .needs = OBSERVE_IRQS,
        .keys = { "irq" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_NOTHING,
        .want_for = irq_want,
        .get = irq_get,
        .is_outdated = irq_is_outdated,
        .set = set_cpus,
};
