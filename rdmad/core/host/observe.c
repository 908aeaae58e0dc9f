/* SPDX-License-Identifier: MIT */

#include "host/observe.h"
#include "base/file.h"
#include "host/attributes.h"
#include "host/cm.h"
#include "host/congestion.h"
#include "host/dcb.h"
#include "host/devlink.h"
#include "host/drop-in.h"
#include "host/ethtool.h"
#include "host/irq.h"
#include "host/link.h"
#include "host/mstconfig.h"
#include "host/neighbour.h"
#include "host/nldev.h"
#include "host/reach.h"
#include "host/reuse.h"
#include "host/route.h"
#include "host/services.h"
#include "host/settle.h"
#include "host/sysfs.h"
#include "host/system.h"
#include "host/topology.h"
#include "host/verbs.h"
#include "host/vf.h"

static int compare_devices(const void *a, const void *b) {
        return strverscmp(((const Device *) a)->name, ((const Device *) b)->name);
}

/* Opening RDMA netlink loads ib_core, which someone may be unloading to upgrade the driver. */
static void list_devices(Host *host) {
        if (directory_list(host->arena, SYSFS "/class/infiniband").n > 0 && nldev_observe(host, NULL) < 0 &&
            host->n_devices == 0)
                sysfs_list_devices(host, SYSFS);
        if (host->n_devices > 1)
                qsort(host->devices, host->n_devices, sizeof(Device), compare_devices);
}

static void complete_devices(Host *host, const ObserveOptions *options) {
        if (!options->earlier || !options->reuse_verbs || !reuse_verbs(host, options->earlier))
                verbs_observe(host);
        cm_observe(host, options->flags & OBSERVE_CM);
        if (options->earlier)
                reuse_cm(host, options->earlier);

        FOREACH(device, host->devices, host->n_devices) {
                if (device->soft)
                        nldev_observe_management(device);
                if (device->no_verbs)
                        sysfs_observe_gids(host, SYSFS, device);
                if (options->flags & OBSERVE_PKEYS)
                        sysfs_observe_pkeys(host, SYSFS, device);
        }

        if (host->n_devices == 0)
                host->why_no_devices =
                        attribute_exists(SYSFS, "class/infiniband")
                                ? sysfs_explain_no_devices(host, SYSFS)
                                : "this kernel has no RDMA support at present: ib_core is not loaded";
}

static int observe_network(Host *host, const ObserveOptions *options, Error *error) {
        bool all = options->flags & OBSERVE_ALL_LINKS;
        const Host *unchanged = options->unchanged ?: options->reuse_verbs ? options->earlier : NULL;
        Strings names = {};
        int r;

        host->scope = arena_strdup(host->arena, scope_digest(&options->scope).text);
        if (unchanged && (all || !streq(unchanged->scope, host->scope)))
                unchanged = NULL;

        list_devices(host);
        host->links_omitted = unchanged && unchanged->links_omitted;
        r = host->links_omitted ? 0 : links_survey(host, &options->scope, all, &names, error);
        if (r < 0)
                return r;

        if (unchanged && names.n == 0)
                FOREACH(link, unchanged->links, unchanged->n_links)
                        *LIST_APPEND(host->arena, &names) = link->name;
        FOREACH(name, options->scope.names.items, options->scope.names.n)
                *LIST_APPEND(host->arena, &names) = *name;
        r = links_observe(host, &names, error);
        if (r < 0)
                return r;

        sysfs_observe(host, SYSFS);
        host_index(host);
        scope_mark_links(&options->scope, host, true);
        r = routes_observe(host, unchanged, error);
        if (r >= 0 && options->scope.spec)
                reach_observe(host, options->scope.spec);
        return r;
}

static void observe_memory(Host *host) {
        sysfs_observe_memory(host, SYSFS);
}

static void observe_users(Host *host) {
        Error ignored;

        (void) host_observe_users(host, &ignored);
}

static const struct {
        ObserveFlags flag;
        void (*observe)(Host *host);
} optional_parts[] = {
        { OBSERVE_DCB, dcb_observe },
        { OBSERVE_DCB, ethtool_observe_pause },
        { OBSERVE_ETHTOOL, ethtool_observe },
        { OBSERVE_ETHTOOL, pcie_links_observe },
        { OBSERVE_IRQS, irqs_observe },
        { OBSERVE_VFS, vfs_observe },
        { OBSERVE_FIRMWARE, devlink_observe },
        { OBSERVE_FIRMWARE, mstconfig_observe },
        { OBSERVE_ATTRIBUTES, attributes_observe },
        { OBSERVE_MEMORY, observe_memory },
        { OBSERVE_LIMITS, system_observe_limits },
        { OBSERVE_USERS, observe_users },
};

int host_observe_rest(const ObserveOptions *options, Host *host, Error *error) {
        int r;

        r = observe_network(host, options, error);
        if (r < 0)
                return r;

        system_observe_sysctls(host, &options->sysctls, options->scope.spec ?: &(Spec){});
        services_observe(host);
        if (options->scope.spec)
                services_weigh_omitted_links(host, options->scope.spec);
        drop_ins_observe(host);
        sysfs_observe_hugepages(host, SYSFS);
        complete_devices(host, options);
        affinity_observe(host, options->previous ?: options->earlier);
        if (options->flags & OBSERVE_CONGESTION)
                congestion_observe(host, options->earlier);
        if (options->previous)
                settle_observe(host, options->previous);

        FOREACH(part, optional_parts, ELEMENTSOF(optional_parts))
                if (options->flags & part->flag)
                        part->observe(host);
        return 0;
}

int host_observe_users(Host *host, Error *error) {
        int r;

        sysfs_observe_guests(host, SYSFS);
        r = neighbours_observe(host, error);
        return r < 0 ? r : nldev_observe_users(host, error);
}

int host_observe(const ObserveOptions *options, Host **ret, Error *error) {
        _cleanup_(host_freep) Host *host = host_new();
        int r;

        system_observe(host);
        r = options ? host_observe_rest(options, host, error) : addresses_observe(host, error);
        if (r >= 0)
                *ret = TAKE_PTR(host);
        return r;
}

int host_observe_identity(Host **ret, Error *error) {
        return host_observe(NULL, ret, error);
}
