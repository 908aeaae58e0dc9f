/* SPDX-License-Identifier: MIT */

/* Hugepages, sysctls, modules, drop-ins and the services that read them. */

#include "host/drop-in.h"
#include "host/services.h"
#include "host/sysfs.h"
#include "host/system.h"
#include "tests/unit/planner/kernel.h"

int sysfs_set_hugepages(const HugepagePool *pool, const char *count) {
        uint64_t number;
        int r = parse_unsigned(count, UINT32_MAX, &number);

        FOREACH(own, kernel->hugepages, kernel->n_hugepages)
                if (r >= 0 && own->numa_node == pool->numa_node && own->size == pool->size)
                        own->count = (uint32_t) number;
        return r;
}

int system_set_sysctl(const char *name, const char *value) {
        FOREACH(knob, kernel->sysctl, kernel->n_sysctl)
                if (streq(knob->name, name)) {
                        knob->value = KERNEL_TEXT(value);
                        return 0;
                }
        return -ENOENT;
}

int drop_in_set(const char *path, const char *text, Error *error) {
        REMOVE_IF(file, kernel->drop_ins, kernel->n_drop_ins, streq(file->name, path));
        if (text)
                *KERNEL_ADD(kernel->drop_ins, kernel->n_drop_ins) = (NamedValue){ KERNEL_TEXT(path),
                                                                                  KERNEL_TEXT(text) };
        return 0;
}

int systemd_load_module(const char *name, Error *error) {
        strings_add(kernel->arena, &kernel->modules, KERNEL_TEXT(name));
        return 0;
}

/* No unit runs here, so the files are all there is to a limit. */
int systemd_reload(Error *error) {
        return 0;
}

int link_managers_reload(const Host *host, const Strings *released, Error *error) {
        Link *link = host_link(kernel, nics[NIC_MANAGED].netdev);
        const char *path = arena_printf(kernel->arena, DROP_IN_NETWORKD "/" DROP_IN_FIRST "%s.network",
                                        link->name);

        link->manager = named_value_find(kernel->drop_ins, kernel->n_drop_ins, path) ? NULL : NETWORKD;
        return 0;
}
