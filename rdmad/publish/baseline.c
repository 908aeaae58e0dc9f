/* SPDX-License-Identifier: MIT */

#include "publish/baseline.h"
#include "base/file.h"
#include "base/log.h"
#include "host/counters.h"

static bool is_ready(const NetworkStatus *status) {
        return status->at.port && state_is_usable(status->verdict.state);
}

static uint64_t hash_ready_ports(const Table *table) {
        return SUM(uint64_t, status, table->statuses, table->n_statuses,
                   is_ready(status) ? hash_bytes(HASH_INIT + status->at.port->number,
                                                 &status->at.device->index, sizeof(int32_t))
                                    : 0);
}

void baseline_update(Baseline *baseline, const Host *host, const Report *report, uint64_t changes) {
        uint64_t ready = hash_ready_ports(&report->table);
        bool anew = TAKE(baseline->changes, changes) != changes;

        if (TAKE(baseline->noted, ready) == ready && !anew)
                return;

        _cleanup_(arena_freep) Arena *arena = arena_new();
        Counters old = anew ? (Counters){} : baseline_load(arena), counters = {};
        Error error;

        FOREACH(status, report->table.statuses, report->table.n_statuses) {
                const Attachment *at = &status->at;
                const Flaps *known = at->port ? counters_find(&old, at->device, at->port) : NULL;

                if (!known && !is_ready(status))
                        continue;

                Flaps *flaps = ARENA_APPEND(arena, counters.flaps, counters.n_flaps);
                *flaps = known ? *known : flaps_observe(host, at->device, at->port, arena);
                flaps->since = known ? known->since : attribute_read_number("/proc", "uptime", -1);
        }

        if (baseline_save(&counters, &error) < 0)
                log_debug("%s", error.message);
}
