/* SPDX-License-Identifier: MIT */

#include "host/observe.h"
#include "host/borrow.h"
#include "host/cm.h"
#include "host/dcb.h"
#include "host/devlink.h"
#include "host/drop-in.h"
#include "host/link.h"
#include "host/mstconfig.h"
#include "host/nldev.h"
#include "host/route.h"
#include "host/services.h"
#include "host/sysfs.h"
#include "host/system.h"
#include "host/verbs.h"

#define DUMP_ATTEMPTS 10

static int compare_devices(const void *a, const void *b) {
        return strverscmp(((const Device *) a)->name, ((const Device *) b)->name);
}

static void observe_devices(Host *host, const Interest *interest) {
        Error error;
        int r;

        r = nldev_observe(host, &error);
        if (r < 0 && host->n_devices == 0)
                sysfs_list_devices(host, SYSFS);
        if (host->n_devices > 1)
                qsort(host->devices, host->n_devices, sizeof(Device), compare_devices);

        sysfs_observe(host, SYSFS);
        if (!interest->earlier || !interest->hasty || !borrow_verbs(host, interest->earlier))
                verbs_observe(host);
        cm_observe(host, interest->extras & EXTRA_CM);
        if (interest->earlier)
                borrow_cm(host, interest->earlier);

        FOREACH(device, host->devices, host->n_devices) {
                if (device->soft)
                        nldev_observe_management(device);
                if (device->no_verbs)
                        sysfs_observe_gids(host, SYSFS, device);
                if (interest->extras & EXTRA_PKEYS)
                        sysfs_observe_pkeys(host, SYSFS, device);
        }

        if (host->n_devices > 0)
                return;
        if (r == -EPROTONOSUPPORT)
                host->why_no_devices =
                        "this kernel has no RDMA support: ib_core is neither built in nor loadable";
        else
                host->why_no_devices = r < 0 ? arena_strdup(host->arena, error.message)
                                             : sysfs_explain_no_devices(host, SYSFS);
}

static int observe_rest(Host *host, const Interest *interest, Error *error) {
        int r;

        r = routes_observe(host, error);
        if (r < 0)
                return r;

        system_observe_sysctls(host, interest);
        services_observe(host);
        drop_ins_observe(host);
        sysfs_observe_hugepages(host, SYSFS);
        observe_devices(host, interest);

        if (interest->extras & EXTRA_DCB)
                dcb_observe(host);
        if (interest->extras & EXTRA_FIRMWARE) {
                devlink_observe(host);
                mstconfig_observe(host);
        }
        if (interest->extras & EXTRA_MEMORY)
                sysfs_observe_memory(host, SYSFS);
        if (interest->extras & EXTRA_LIMITS)
                system_observe_limits(host);
        if (interest->extras & EXTRA_USERS)
                (void) nldev_observe_users(host, error);
        return 0;
}

int host_observe(const Interest *interest, Host **ret, Error *error) {
        int r = -EAGAIN;

        for (int i = 0; i < DUMP_ATTEMPTS && r == -EAGAIN; i++) {
                _cleanup_(host_freep) Host *host = host_new();

                system_observe(host);
                r = links_observe(host, error);
                if (r >= 0 && interest)
                        r = observe_rest(host, interest, error);
                if (r >= 0)
                        *ret = TAKE_PTR(host);
        }
        return r;
}

int host_observe_identity(Host **ret, Error *error) {
        return host_observe(NULL, ret, error);
}

int host_observe_rest(const Interest *interest, Host **host, Error *error) {
        int r;

        r = observe_rest(*host, interest, error);
        if (r != -EAGAIN)
                return r;

        host_free(TAKE_PTR(*host));
        return host_observe(interest, host, error);
}
