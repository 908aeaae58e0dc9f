/* SPDX-License-Identifier: MIT */
#pragma once

/* The state of each network and each other setting, with the reason for whatever is not ready. The daemon
 * and rdmactl both compute it here, without I/O. */

#include "model/table.h"
#include "plan/daemon-state.h"
#include "plan/plan.h"

/* A setting that belongs to no network. */
typedef struct Item {
        const Setting *setting;
        Verdict verdict;
        ProblemCause cause;
} Item;

typedef struct Report {
        Verdict verdict;
        Table table;
        Item *items;
        size_t n_items;
} Report;

/* The report lives in the plan's arena. */
const Report *report_build(const Spec *spec, const Host *host, const Plan *plan, const Ledger *ledger,
                           const DaemonState *daemon_state);

json_t *report_networks_to_json(const Report *report);
json_t *report_items_to_json(const Report *report);
