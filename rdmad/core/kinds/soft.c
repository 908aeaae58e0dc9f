/* SPDX-License-Identifier: MIT */

/* (soft, eth0) → rxe, and (soft-fault, eth0) → none */

#include "host/nldev.h"
#include "model/driver.h"
#include "plan/disruption.h"

static bool has_hardware(const Host *host, const Link *link) {
        if (link)
                FOREACH(ref, link->stack->ports, link->stack->n_ports)
                        if (!ref->device->soft && port_serves(host, ref->device, ref->port, link))
                                return true;
        return false;
}

/* rxe refuses a VLAN, but serves it from the parent. */
static void soft_want(Wants *w, const Attachment *at) {
        if (at->network->soft && !has_hardware(w->host, host_link(w->host, at->trunk)) &&
            !FIND(member, at->members.items, at->members.n,
                  has_hardware(w->host, host_link(w->host, *member))))
                want(w, at, at->trunk, at->network->soft);
}

static const Device *find_soft_device(const Host *host, const char *netdev) {
        return FIND(device, host->devices, host->n_devices,
                    device->soft && device->n_ports > 0 && streq(device->ports[0].netdev, netdev));
}

static Reading soft_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = host_link(host, target);
        const Device *device = find_soft_device(host, target);

        return link ? reading_on_link(link, device ? device->soft : NONE)
                    : reading_without_link(target, arena);
}

static void soft_assess(Step *step, const Plan *plan, const Host *host) {
        step->destroys_device = true;
        step->loads = driver_find(step->to)->module;
        step_disturb_target_if_set(step, plan, host);
}

static int soft_set(const Host *host, const char *target, const char *value, Error *error) {
        const Device *old = find_soft_device(host, target);
        _cleanup_free_ char *name = xasprintf("%s_%s", value, target);
        int r;

        r = old ? nldev_delete(old, error) : 0;
        if (r < 0 || streq(value, NONE))
                return r;

        /* A device keeps its name when its link is renamed, so the usual name may be taken. */
        FOREACH(device, host->devices, host->n_devices)
                if (streq(device->name, name)) {
                        free(name);
                        name = xasprintf("%s_%s_%u", value, target, host_link(host, target)->ifindex);
                }
        return nldev_add_soft(name, value, target, error);
}

const Kind soft_kind = {
        .name = "soft",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = soft_want,
        .get = soft_get,
        .assess = soft_assess,
        .set = soft_set,
};

static void fault_want(Wants *w, const Attachment *at) {
        if (plan_find_setting(w->plan, &soft_kind, at->trunk) && find_soft_device(w->host, at->trunk))
                want(w, at, at->trunk, NONE);
}

static Reading fault_get(const Host *host, const char *target, Arena *arena) {
        const Device *device = find_soft_device(host, target);

        if (!device)
                return reading_unavailable(arena, "%s has no soft device", target);

        return (Reading){ .value = port_management_has_failed(device->ports) ? "management" : NONE,
                          .instance = device->index };
}

/* Force does not help: the kernel makes no new device until the last user has closed the old one. */
static void fault_assess(Step *step, const Plan *plan, const Host *host) {
        soft_assess(step, plan, host);
        step_find_users(step, plan, host);
        if (step->users.n > 0)
                step_wait(step, plan, "it is made anew once it is closed by %s",
                          strings_join(plan->arena, &step->users, ", "));
}

/* Only a new device brings the management queue pair back. */
static int fault_set(const Host *host, const char *target, const char *value, Error *error) {
        const Device *old = find_soft_device(host, target);
        int r;

        r = nldev_delete(old, error);
        return r < 0 ? r : nldev_add_soft(old->name, old->soft, target, error);
}

const Kind soft_fault_kind = {
        .name = "soft-fault",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_LINGERS | KIND_ONE_WAY,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = fault_want,
        .get = fault_get,
        .assess = fault_assess,
        .set = fault_set,
};
