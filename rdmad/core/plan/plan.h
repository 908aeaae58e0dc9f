/* SPDX-License-Identifier: MIT */
#pragma once

/* The difference between a Spec and a Host, as steps. Planning does no I/O. */

#include "plan/step.h"

/* What to observe before planning. */
ObserveOptions plan_observe_options(const Spec *spec, const Ledger *ledger, Arena *arena);

Plan *plan_build(const Spec *spec, const Host *host, const Ledger *ledger);
void plan_free(Plan *plan);
DEFINE_CLEANUP(Plan *, plan_free)

/* Builds a plan, and looks up who uses the devices only if a step would disturb one. */
Plan *plan_build_live(const Spec *spec, Host *host, const Ledger *ledger);

/* Whether a ledger entry stays although this plan may not want it, as when its port is away. */
bool plan_holds_claim(const Plan *plan, const Host *host, const Kind *kind, const LedgerEntry *entry);

/* Whether an apply has to stop here: -EINVAL if a step is refused, -EBUSY if one needs force. */
int plan_check(const Plan *plan, bool force, Error *error);
/* The Harms of all steps that could run. */
unsigned plan_harms(const Plan *plan);
