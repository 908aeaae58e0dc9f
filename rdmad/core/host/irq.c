/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/file.h"
#include "host/irq.h"
#include "host/services.h"

#define AFFINITY "smp_affinity_list"

static void observe_function(Host *host, PciFunction *function, Arena *arena) {
        const char *path = arena_printf(arena, "/sys/bus/pci/devices/%s", function->pci);
        Strings numbers = directory_list(arena, arena_printf(arena, "%s/msi_irqs", path));

        *ARENA_APPEND(host->arena, function->values, function->n_values) =
                (NamedValue){ "cpus", attribute_read(host->arena, path, "local_cpulist") ?: "" };

        /* One that the driver has not asked for yet has no file, and one that the kernel places is
         * read-only. */
        FOREACH(number, numbers.items, numbers.n) {
                const char *file = arena_printf(arena, "/proc/irq/%s/" AFFINITY, *number),
                           *cpus = attribute_read(host->arena, "", file);
                struct stat status;

                if (cpus && stat(file, &status) == 0 && (status.st_mode & S_IWUSR))
                        *ARENA_APPEND(host->arena, function->values, function->n_values) =
                                (NamedValue){ arena_printf(host->arena, "irq.%s", *number), cpus };
        }
}

void irqs_observe(Host *host) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *balancer = service_command_line("irqbalance", host->arena);

        *APPEND(host, values) = (NamedValue){
                "cpus", attribute_read(host->arena, "/sys/devices/system/cpu", "online") ?: ""
        };
        if (balancer)
                *APPEND(host, values) = (NamedValue){ "irqbalance", balancer };

        FOREACH(link, host->links, host->n_links) {
                PciFunction *function = host_function(host, link->pci);

                if (function && !function_value(function, "cpus") && link_is_tunable(host, link))
                        observe_function(host, function, arena);
        }
}

int irq_set(const char *number, const char *cpus, Error *error) {
        _cleanup_free_ char *folder = xasprintf("/proc/irq/%s", number);
        int r = attribute_write(folder, AFFINITY, cpus);

        return r < 0 ? error_set(error, r, "cannot write %s/" AFFINITY ": %m", folder) : 0;
}
