/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "host/settle.h"
#include "model/driver.h"
#include "model/host-json.h"

#define UDEV_PATIENCE (30 * USEC_PER_SEC)
#define RECORD_SLACK USEC_PER_SEC
#define LAG_PATIENCE (10 * USEC_PER_SEC)

/* The end of a wait that is either new, or was to end at `known`. */
static int64_t wait_until(Host *host, const int64_t *known, uint64_t patience) {
        int64_t end = known ? *known : (int64_t) (now() + patience);

        if (end <= (int64_t) now())
                return -1;
        host->settling = true;
        return end;
}

/* udev writes a device's record once its rules have run. While it renames a link, the record says so. */
static bool udev_is_done(Arena *arena, const char *id) {
        const char *record = attribute_read(arena, "/run/udev/data", id);

        return record && !strstr(record, "E:ID_RENAMING=");
}

/* Without rdma-core's rules, udev neither renames an RDMA device nor keeps a record of it. */
static bool udev_names_devices(void) {
        static const char *const folders[] = { "/usr/lib/udev", "/lib/udev", "/etc/udev" };

        return FIND(folder, folders, ELEMENTSOF(folders),
                    attribute_exists(*folder, "rules.d/60-rdma-persistent-naming.rules"));
}

static void settle_link(Host *host, Link *link, const Link *known, bool udev, Arena *arena) {
        bool is_old = known && known->awaits_udev < 0;

        if (udev && !is_old && !udev_is_done(arena, arena_printf(arena, "n%u", link->ifindex)))
                link->awaits_udev = wait_until(host, known ? &known->awaits_udev : NULL, UDEV_PATIENCE);
        if (link_is_bond(link->master_link) && (driver_of_link(host, link)->habits & HABIT_LAG))
                link->awaits_lag = wait_until(
                        host, known && streq(known->master, link->master) ? &known->awaits_lag : NULL,
                        LAG_PATIENCE);
}

/* A record goes by the name, and one under the kernel's name stays behind when udev renames the device. So
 * for a device that has come under the daemon's eyes, only a new record counts, or an old one once udev is
 * at rest. */
static bool has_own_record(const char *id, uint64_t waited, Arena *arena) {
        struct stat record;

        if (stat(arena_printf(arena, "/run/udev/data/%s", id), &record) < 0)
                return false;
        return time(NULL) - record.st_mtime <= (time_t) ((waited + RECORD_SLACK) / USEC_PER_SEC) ||
               (waited > RECORD_SLACK && !attribute_exists("/run/udev", "queue"));
}

static void settle_device(Host *host, Device *device, const Host *previous, bool watched, Arena *arena) {
        const Device *known = FIND(each, previous->devices, previous->n_devices,
                                   each->index == device->index);
        const char *id = arena_printf(arena, "+infiniband:%s", device->name);

        if ((known && known->awaits_udev < 0) || !udev_names_devices())
                return;

        uint64_t waited = known ? now() + UDEV_PATIENCE - (uint64_t) known->awaits_udev : 0;
        if (!(watched ? has_own_record(id, waited, arena) : udev_is_done(arena, id)))
                device->awaits_udev = wait_until(host, known ? &known->awaits_udev : NULL, UDEV_PATIENCE);
}

void settle_observe(Host *host, const Host *previous) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(host_freep) Host *stored = NULL;
        bool udev = attribute_exists("/run/udev", "control"), watched = previous->indexed;
        Error ignored;

        if (!watched && host_load(HOST_FILE, &stored, &ignored) >= 0)
                previous = stored;

        FOREACH(link, host->links, host->n_links)
                if (link->pci)
                        settle_link(host, link, host_link_by_index(previous, link->ifindex), udev, arena);
        FOREACH(device, host->devices, host->n_devices)
                if (udev && !device->soft)
                        settle_device(host, device, previous, watched, arena);
}
