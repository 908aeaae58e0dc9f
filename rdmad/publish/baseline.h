/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/report.h"

/* Notes the counters of each network that is ready: the first time, and again after rdmad has changed
 * something. */
typedef struct Baseline {
        uint64_t changes; /* Engine.changes at the last call */
        uint64_t noted;   /* a hash of the ports that were ready then */
} Baseline;

void baseline_update(Baseline *baseline, const Host *host, const Report *report, uint64_t changes);
