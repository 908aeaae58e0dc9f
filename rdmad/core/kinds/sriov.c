/* SPDX-License-Identifier: MIT */

/* (sriov, 0000:18:00.0) → 4 */

#include "host/observe.h"
#include "host/sysfs.h"
#include "plan/ledger.h"
#include "plan/step.h"

static void sriov_want(Wants *w) {
        FOREACH(sriov, w->spec->sriov, w->spec->n_sriov) {
                const Link *link = link_find(w->host, &sriov->port);

                want(w, NULL, link ? link->pci ?: link->name : sriov->port.value,
                     number_text(w->arena, sriov->vfs));
        }
}

static Reading sriov_get(const Host *host, const char *target, Arena *arena) {
        const PciFunction *function = host_function(host, target);

        const Link *link = host_link(host, target);

        /* netdevsim has VFs, and no PCI function. */
        if (link && link_value(link, "vfs"))
                return reading_on_link(link, link_value(link, "vfs"));
        if (!function || function->vfs < 0)
                return reading_unavailable(arena, "there is no PCI port %s", target);

        return (Reading){ .value = number_text(arena, function->vfs) };
}

/* The bond that the link is in now, or will be in once this plan has run. */
static const char *find_bond(const Link *link, const Plan *plan, const Host *host) {
        const Setting *joining = plan_find_setting(plan, &member_kind, link->name);
        const Link *master = link->master_link;

        if (joining)
                return joining->value;

        return link_is_bond(master) && !plan_find_step(plan, &member_kind, link->name) ? master->name : NULL;
}

static void sriov_assess(Step *step, const Plan *plan, const Host *host) {
        const PciFunction *function = host_function(host, step->target);
        uint32_t vfs = text_number(step->to);

        if (!function)
                return;

        /* The limit is a firmware knob, which this same file may raise for the next boot. */
        if (vfs > (uint32_t) MAX(function->max_vfs, 0))
                step_wait(step, plan,
                          "its firmware allows %d VFs; SRIOV_EN and NUM_OF_VFS raise that after a reboot",
                          MAX(function->max_vfs, 0));

        if (vfs > 0)
                FOREACH(link, host->links, host->n_links)
                        if (streq(link->pci, function->pci) && find_bond(link, plan, host))
                                step_refuse(
                                        step, plan,
                                        "%s is a member of %s, and VFs would keep that from being one RDMA device",
                                        link->name, find_bond(link, plan, host));

        step_disturb_vfs(step, plan, host, function->pci);
}

static int sriov_set(const Host *host, const char *target, const char *value, Error *error) {
        int r = sysfs_set_vfs(target, value);

        return r < 0 ? error_set(error, r, "%m") : 0;
}

static void sriov_observe(ObserveOptions *options, const Spec *spec, const LedgerEntry *entry,
                          Arena *arena) {
        if (entry && !strchr(entry->target, ':'))
                scope_add_link(&options->scope, entry->target, arena);
}

const Kind sriov_kind = {
        .name = "sriov",
        .flags = KIND_RESHAPES | KIND_SLOW | KIND_ON_FUNCTION,
        .needs = OBSERVE_VFS,
        .observe = sriov_observe,
        .disturbs = DISTURBS_ASSESSED,
        .want = sriov_want,
        .get = sriov_get,
        .assess = sriov_assess,
        .set = sriov_set,
};
