/* SPDX-License-Identifier: MIT */

#include "host/counters.h"
#include "base/file.h"
#include "host/ethtool.h"

#define BASELINE_VERSION 1

static const Field baseline_fields[] = { FIELD_LIST_OF(Counters, flaps, flaps_fields), {} };

/* carrier_down_count also rises when a driver rebuilds its queues, so the PHY's own count is preferred. */
static int64_t count_flaps(Arena *arena, const Host *host, const Device *device, const Port *port) {
        const Link *link = host_link(host, port->netdev);

        if (port->layer == LAYER_INFINIBAND)
                return attribute_read_number(
                        arena_printf(arena, "/sys/class/infiniband/%s/ports/%u", device->name, port->number),
                        "counters/link_downed", 0);
        if (!link)
                return 0;

        int64_t count = ethtool_count_link_downs(link);
        return count >= 0 ? count
                          : attribute_read_number(arena_printf(arena, "/sys/class/net/%s", link->name),
                                                  "carrier_down_count", 0);
}

Flaps flaps_observe(const Host *host, const Device *device, const Port *port, Arena *arena) {
        return (Flaps){ arena_strdup(arena, device->name), port->number,
                        (uint32_t) count_flaps(arena, host, device, port), -1, device->index };
}

Flaps *counters_find(const Counters *counters, const Device *device, const Port *port) {
        return FIND(flaps, counters->flaps, counters->n_flaps,
                    flaps->index == device->index && flaps->port == port->number);
}

Counters baseline_load(Arena *arena) {
        Counters baseline = {};
        Error ignored;

        return record_load(baseline_fields, BASELINE_FILE, BASELINE_VERSION, arena, &baseline, &ignored) < 0
                       ? (Counters){}
                       : baseline;
}

int baseline_save(const Counters *baseline, Error *error) {
        _cleanup_json_ json_t *json = record_to_versioned_json(baseline_fields, baseline, BASELINE_VERSION);

        return json_file_save(BASELINE_FILE, json, error);
}

Counters counters_observe(const Host *host, Arena *arena) {
        Counters counters = {}, baseline = baseline_load(arena);

        FOREACH_PORT(device, port, host) {
                if (port->internal)
                        continue;

                Flaps flaps = flaps_observe(host, device, port, arena);
                const Flaps *base = counters_find(&baseline, device, port);

                /* A smaller count has been reset since. */
                if (base && base->count <= flaps.count) {
                        flaps.count -= base->count;
                        flaps.since = base->since;
                }
                *ARENA_APPEND(arena, counters.flaps, counters.n_flaps) = flaps;
        }
        return counters;
}
