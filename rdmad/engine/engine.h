/* SPDX-License-Identifier: MIT */
#pragma once

/* One engine serves boot, apply, hot-plug and drift repair: observe, plan, run what can run, and again,
 * until nothing can. The next observation is the read-back. */

#include "engine/engine-state.h"

int engine_new(sd_event *event, const EngineHooks *hooks, void *userdata, Engine **ret, Error *error);
void engine_free(Engine *engine);
DEFINE_CLEANUP(Engine *, engine_free)

/* Whether an apply of this Spec could begin now, as plan_check() says, and what harm it would do. */
int engine_assess(Engine *engine, const Spec *spec, bool force, unsigned *ret_harms, Error *error);

/* Forgets past failures, and calls `observed` before it returns. The old Spec may be freed then. */
void engine_set_goal(Engine *engine, const Goal *goal, Phase phase);
void engine_set_phase(Engine *engine, Phase phase);
