/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/step.h"

/* How the step would be in the way of ifupdown, or NULL. The plan does not hold such a step, since a file
 * that the first release had in force may still take it. */
const char *step_find_ifupdown(const Step *step, const Host *host, Arena *arena);
