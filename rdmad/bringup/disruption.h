/* SPDX-License-Identifier: MIT */
#pragma once

#include "bringup/plan.h"

/* Fills in Step.users from Step.disturbs: the default route, and whoever has queue pairs on the port. */
void step_find_users(Step *step, const Host *host, Arena *arena);
