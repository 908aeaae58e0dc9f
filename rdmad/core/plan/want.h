/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/step.h"

/* Asks each kind what it wants, and fills in the plan's attachments, settings and warnings. */
void plan_collect_wants(Plan *plan, const Spec *spec, const Host *host, const Ledger *ledger);
