/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/paths.h"
#include "model/counters.h"

/* The counts at the time when each network became ready. Setting a port up takes its link down too. */
#define BASELINE_FILE RUN_DIRECTORY "/baseline.json"

Counters baseline_load(Arena *arena); /* empty if it cannot be read */
int baseline_save(const Counters *baseline, Error *error);

/* From the driver's start. */
Flaps flaps_observe(const Host *host, const Device *device, const Port *port, Arena *arena);
Flaps *counters_find(const Counters *counters, const Device *device, const Port *port);

/* From the baseline, where there is one. */
Counters counters_observe(const Host *host, Arena *arena);
