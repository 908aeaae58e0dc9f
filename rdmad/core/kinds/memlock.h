/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/kind.h"

/* The running services and login sessions that still have less than the Spec asks for: first the units that
 * it names, then the rest. Needs OBSERVE_LIMITS. */
Strings memlock_find_stale(const Spec *spec, const Host *host, Arena *arena);
bool memlock_names_unit(const Spec *spec, const char *unit);
