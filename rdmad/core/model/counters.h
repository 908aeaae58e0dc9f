/* SPDX-License-Identifier: MIT */
#pragma once

/* What changes with the traffic. It is kept out of the Host, so that it never causes a new plan or a new
 * generation of the table. `make lint` keeps this header out of plan, kinds and engine. */

#include "model/host.h"
#include "model/record.h"

typedef struct Flaps {
        const char *device;
        uint32_t port;
        uint32_t count;
        int64_t since; /* seconds after the boot; -1 if the count is from when the driver started */
        int32_t index; /* the device's */
} Flaps;

typedef struct Counters {
        Flaps *flaps;
        size_t n_flaps;
} Counters;

extern const Field flaps_fields[];
