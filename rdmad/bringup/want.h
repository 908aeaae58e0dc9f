/* SPDX-License-Identifier: MIT */
#pragma once

#include "bringup/plan.h"

/* Fills in the attachments, the settings and the warnings. */
void plan_collect_wants(Plan *plan, const Spec *spec, const Host *host, const Ledger *ledger);
