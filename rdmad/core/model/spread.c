/* SPDX-License-Identifier: MIT */

#include "model/spread.h"

Cpus irq_list_cpus(const Host *host, const PciFunction *function, const char *value, Arena *arena) {
        Cpus online = cpus_parse(named_value_find(host->values, host->n_values, "cpus"), arena), usable = {};
        bool local = streq(value, "local");
        Cpus named = cpus_parse(local ? function_value(function, "cpus") : value, arena);

        FOREACH(cpu, named.items, named.n)
                if (cpus_contain(&online, *cpu))
                        *LIST_APPEND(arena, &usable) = *cpu;

        /* A NUMA node may have memory and cards, and no CPU. */
        return local && usable.n == 0 ? online : usable;
}

NamedValue *irq_spread(const PciFunction *function, const Cpus *cpus, Arena *arena, size_t *ret_n) {
        NamedValue *spread = NULL;
        size_t n = 0;

        FOREACH(value, function->values, function->n_values) {
                const char *cpu = startswith(value->name, "irq.")
                                          ? arena_printf(arena, "%u", cpus->items[n % cpus->n])
                                          : NULL;

                if (cpu)
                        *ARENA_APPEND(arena, spread, n) = (NamedValue){ value->name, cpu };
        }

        *ret_n = n;
        return spread;
}

/* irqbalance matches the name against that of the PCI driver, or of the interrupt. A virtio card's has
 * neither's. */
const char *irq_find_exemption(const Host *host, const PciFunction *function, Arena *arena) {
        const char *line = named_value_find(host->values, host->n_values, "irqbalance");
        const char *name = !function->driver || startswith(function->driver, "virtio") ? "virtio"
                                                                                       : function->driver;

        return line && !strstr(line, name) ? arena_printf(arena, "--banmod=%s", name) : NULL;
}
