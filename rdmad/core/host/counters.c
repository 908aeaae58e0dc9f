/* SPDX-License-Identifier: MIT */

#include "host/counters.h"
#include "base/file.h"

static int64_t count_flaps(Arena *arena, const Device *device, const Port *port) {
        if (port->layer == LAYER_INFINIBAND)
                return attribute_read_number(
                        arena_printf(arena, "/sys/class/infiniband/%s/ports/%u", device->name, port->number),
                        "counters/link_downed", 0);
        if (!port->netdev)
                return 0;
        return attribute_read_number(arena_printf(arena, "/sys/class/net/%s", port->netdev),
                                     "carrier_down_count", 0);
}

Counters counters_observe(const Host *host, Arena *arena) {
        Counters counters = {};

        FOREACH_PORT(device, port, host)
                *ARENA_APPEND(arena, counters.flaps, counters.n_flaps) =
                        (Flaps){ device->name, port->number, (uint32_t) count_flaps(arena, device, port) };
        return counters;
}
