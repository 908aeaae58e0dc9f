/* SPDX-License-Identifier: MIT */
#pragma once

/* Where a card's interrupts go. PciFunction.values gain "irq.NUMBER" with the CPUs of each, and the card's
 * own "cpus". Host.values gain "cpus", those that are online, and while it runs the command line of
 * "irqbalance". */

#include "base/error.h"
#include "model/host.h"

void irqs_observe(Host *host);
int irq_set(const char *number, const char *cpus, Error *error);
