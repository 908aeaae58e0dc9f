/* SPDX-License-Identifier: MIT */
#pragma once

/* How `irq` spreads a card's interrupts. */

#include "model/host.h"
#include "model/units.h"

/* The CPUs that the value of `irq` stands for on this card, without those that are offline. */
Cpus irq_list_cpus(const Host *host, const PciFunction *function, const char *value, Arena *arena);

/* The card's interrupts as "irq.NUMBER", each with the one CPU that it gets. `cpus` is not empty. */
NamedValue *irq_spread(const PciFunction *function, const Cpus *cpus, Arena *arena, size_t *ret_n);

/* What to add to irqbalance's arguments so that it leaves the card alone. NULL if it does, or does not run.
 */
const char *irq_find_exemption(const Host *host, const PciFunction *function, Arena *arena);
