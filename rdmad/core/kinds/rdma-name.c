/* SPDX-License-Identifier: MIT */

/* (rdma-name, 0000:18:00.0) → mlx5_rail0
 *
 * The target is a PCI address, or the link under a device that has none. udev's rule renames each new device
 * whatever it is called, so this waits until udev has finished. */

#include "host/nldev.h"
#include "model/driver.h"
#include "plan/step.h"

static const char *device_target(const Device *device) {
        return device->pci && !device->soft ? device->pci
               : device->n_ports > 0        ? device->ports[0].netdev
                                            : NULL;
}

static const Device *find_device(const Host *host, const char *target) {
        return host_device_at(host, target)
                       ?: FIND(device, host->devices, host->n_devices,
                               !device->management_only && streq(device_target(device), target));
}

static const Device *find_holder(const Host *host, const char *name) {
        return FIND(device, host->devices, host->n_devices, streq(device->name, name));
}

/* Of a bond's devices it is the first, so that the name does not follow the active member. */
static const char *choose_target(const Wants *w, const Attachment *at) {
        FOREACH(member, at->members.items, at->members.n) {
                const Link *link = host_link(w->host, *member);

                if (link && host_device_at(w->host, link->pci))
                        return link->pci;
        }
        return (at->device ? device_target(at->device) : NULL) ?: at->trunk;
}

static void name_want(Wants *w) {
        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                const char *name = network_value(at->network, "rdma_name"),
                           *target = name ? choose_target(w, at) : NULL;
                const char *prefix = at->device ? driver_of_device(w->host, at->device)->name_prefix : NULL;

                if (target)
                        want(w, at, target, name);
                if (target && prefix && !startswith(name, prefix))
                        plan_warn(
                                w->plan,
                                "the name %s does not start with %s, which hides the device from NVSHMEM, and from settings such as NCCL_IB_HCA=%s; `rdmactl env` names it in full",
                                name, prefix, prefix);
        }
}

static Reading name_get(const Host *host, const char *target, Arena *arena) {
        const Device *device = find_device(host, target);

        if (!device)
                return reading_unavailable(arena, "%s has no RDMA device", target);
        if (device->awaits_udev > 0)
                return reading_unavailable(arena, "udev has not finished with %s", device->name);
        return (Reading){ .value = device->name, .instance = device->index };
}

/* Nothing is reset, but a program that has stored the old name loses the device. */
static void disturb_device(Step *step, const Plan *plan, const Host *host, const Device *device) {
        const Link *link = device->n_ports > 0 ? port_link(host, device, device->ports) : NULL;

        step->destroys_device = true;
        step_disturb(step, plan, link ? link->name : device->pci);
}

static void name_assess(Step *step, const Plan *plan, const Host *host) {
        const Device *device = find_device(host, step->target), *holder = find_holder(host, step->to);

        if (!device) {
                (void) step_follow(step, plan, &soft_kind, step->target);
                return;
        }

        disturb_device(step, plan, host, device);
        if (!holder || holder == device)
                return;

        const char *next = device_target(holder)
                                   ? plan_final_value(plan, &rdma_name_kind, device_target(holder))
                                   : NULL;
        if (next && !streq(next, step->to))
                disturb_device(step, plan, host, holder);
        else if (holder->awaits_udev > 0)
                step_wait(step, plan, "udev has not finished with %s", holder->name);
        else
                step_refuse(step, plan, "another device has that name, on %s",
                            device_target(holder) ?: "no link");
}

/* A device that has the name, and is to get another, steps aside first. */
static int name_set(const Host *host, const char *target, const char *value, Error *error) {
        const Device *device = find_device(host, target), *holder = find_holder(host, value);
        int r;

        r = nldev_rename(device, value, error);
        if (r != -EEXIST || !holder)
                return r;

        _cleanup_free_ char *aside = xasprintf("renaming_%d", holder->index);
        r = nldev_rename(holder, aside, error);
        return r < 0 ? r : nldev_rename(device, value, error);
}

const Kind rdma_name_kind = {
        .name = "rdma-name",
        .flags = KIND_ON_LINK | KIND_CHECKED | KIND_RESHAPES,
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "tuning.mismatch",
        .title = "the RDMA name",
        .want = name_want,
        .get = name_get,
        .assess = name_assess,
        .set = name_set,
};
