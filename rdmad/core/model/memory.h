/* SPDX-License-Identifier: MIT */
#pragma once

/* How much memory can be set aside safely. The kernel would give all of it, and then kill processes. */

#include "model/host.h"

typedef struct Demand {
        const HugepagePool *pool;
        uint32_t count;

        uint32_t possible; /* the count if it fits, and else the most that would */
        uint32_t granted;  /* the count if it fits, and else as many as leave the node fit for work */
} Demand;

/* Fills in the rest of each, and sorts them into the order to set them in: pools that shrink, then the
 * smallest growth first. Where the memory is unknown, all fit. */
void demands_weigh(const Host *host, Demand *demands, size_t n);

/* Whether the machine can do without this much more. Where the memory is unknown, it can. */
bool memory_can_spare(const Host *host, double bytes);
