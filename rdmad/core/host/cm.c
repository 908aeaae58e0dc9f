/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/file.h"
#include "host/cm.h"

#define CM_DIRECTORY "/sys/kernel/config/rdma_cm"

DEFINE_WORDS(cm_mode_words, NULL, "IB/RoCE v1", "RoCE v2");

/* Our configfs directory is removed after use, as it would pin the module. Another tool's is left alone. */
typedef struct CmDirectory {
        char *path;
        bool ours;
} CmDirectory;

static CmDirectory cm_directory_open(const Device *device, bool may_create) {
        char *path = xasprintf(CM_DIRECTORY "/%s", device->name);

        return (CmDirectory){ path, may_create && mkdir(path, 0755) == 0 };
}

static void cm_directory_close(CmDirectory *directory) {
        if (directory->ours)
                (void) rmdir(directory->path);
        free(directory->path);
}

static void device_observe(Host *host, const Device *device, bool may_create) {
        _cleanup_(cm_directory_close) CmDirectory directory = cm_directory_open(device, may_create);

        FOREACH(port, device->ports, device->n_ports) {
                const char *path = arena_printf(host->arena, "%s/ports/%u", directory.path, port->number);
                int version = word_find(&cm_mode_words,
                                        attribute_read(host->arena, path, "default_roce_mode"));

                port->cm_version = version < 0 ? ROCE_UNSET : (RoceVersion) version;
                port->cm_tos = (int32_t) attribute_read_number(path, "default_roce_tos", -1);
        }
}

void cm_observe(Host *host, bool may_create) {
        FOREACH(device, host->devices, host->n_devices)
                device_observe(host, device, may_create);
}

static int cm_set(const Device *device, const Port *port, const char *name, const char *value,
                  Error *error) {
        _cleanup_(cm_directory_close) CmDirectory directory = cm_directory_open(device, true);
        _cleanup_free_ char *path = xasprintf("%s/ports/%u", directory.path, port->number);
        int r;

        r = attribute_write(path, name, value);
        /* configfs goes by name, and udev renames a device just after it appears. */
        if (r == -ENOENT || r == -ENODEV)
                return error_set(error, -EAGAIN, "%s has been renamed or has gone", device->name);
        if (r == -EINVAL)
                return error_set(error, r, "%s does not support \"%s\"", device->name, value);
        return r < 0 ? error_set(error, r, "cannot write %s/%s: %m", path, name) : 0;
}

int cm_set_version(const Device *device, const Port *port, RoceVersion version, Error *error) {
        return cm_set(device, port, "default_roce_mode", word_of(&cm_mode_words, version) ?: "", error);
}

int cm_set_tos(const Device *device, const Port *port, const char *tos, Error *error) {
        return cm_set(device, port, "default_roce_tos", tos, error);
}
