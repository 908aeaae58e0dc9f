/* SPDX-License-Identifier: MIT */
#pragma once

/* How the kernel reads a sysctl's value, and what else it changes when one is written. */

#include "model/host.h"

/* Whether writing the value would leave the sysctl as it is. */
bool sysctl_holds(const Host *host, const NamedValue *assignment);

/* Whether no kernel can hold both. */
bool sysctls_contradict(const NamedValue *a, const NamedValue *b);

/* The bytes that the write would take from processes. */
double sysctl_memory_taken(const Host *host, const NamedValue *assignment);

/* The names of the sysctls that a write to this one changes too. A '*' stands for every link. */
Strings sysctl_list_effects(const char *name, Arena *arena);

/* The write that achieves an assignment. An amount of memory is set to 0 by writing its ratio. */
NamedValue sysctl_find_write(NamedValue assignment);
