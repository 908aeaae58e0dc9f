/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/plan.h"

/* Fills in the attachments, the settings and the warnings. */
/* The pointer is good until the next is added. */
Setting *plan_add_setting(Plan *plan, Setting setting);
void plan_add_step(Plan *plan, Step step);

void plan_collect_wants(Plan *plan, const Spec *spec, const Host *host, const Ledger *ledger);
