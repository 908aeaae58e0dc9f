/* SPDX-License-Identifier: MIT */

/* Bytes are doubles here, so that no snapshot can make a sum overflow. */

#include "model/memory.h"

/* A pool fits if it leaves the machine this much. One NUMA node may be filled, as the others then serve. */
#define HEADROOM_MIN (64.0 * 1024 * 1024)
#define HEADROOM_SHARE (1.0 / 128)

/* A pool that falls short anyway stops earlier, to leave this share of memory for processes. */
#define SPARED_SHARE (1.0 / 4)

#define ALL_NODES (-1)

typedef struct Room {
        double total, left;
} Room;

/* Pages that are in use are not freed, and surplus ones need no new memory. */
static double growth(const HugepagePool *pool, uint32_t count) {
        double pages = (double) count - pool->count;

        return (double) pool->size *
               (pages < 0 ? MAX(pages, -(double) pool->free) : MAX(pages - pool->surplus, 0));
}

static int compare_growth(const void *a, const void *b) {
        const Demand *x = a, *y = b;
        double difference = growth(x->pool, x->count) - growth(y->pool, y->count);

        return (difference > 0) - (difference < 0);
}

/* The memory left after the pools granted so far: on that NUMA node, or on ALL_NODES. */
static Room find_room(const Host *host, const Demand *demands, size_t n, int64_t node) {
        Room room = {};

        FOREACH(memory, host->memory, host->n_memory)
                if (node == ALL_NODES || memory->numa_node == node) {
                        room.total += (double) memory->total;
                        room.left += (double) memory->available;
                }
        FOREACH(demand, demands, n)
                if (node == ALL_NODES || demand->pool->numa_node == node)
                        room.left -= growth(demand->pool, demand->granted);
        return room;
}

static double beyond_headroom(Room all) {
        return all.left - MAX(HEADROOM_MIN, all.total * HEADROOM_SHARE);
}

bool memory_can_spare(const Host *host, double bytes) {
        return host->n_memory == 0 || bytes <= MAX(beyond_headroom(find_room(host, NULL, 0, ALL_NODES)), 0);
}

static uint32_t count_within(const Demand *demand, double bytes) {
        const HugepagePool *pool = demand->pool;
        double count = (double) pool->count + pool->surplus + MAX(bytes, 0) / (double) MAX(pool->size, 1);

        return (uint32_t) MIN(count, demand->count);
}

void demands_weigh(const Host *host, Demand *demands, size_t n) {
        if (n > 1)
                qsort(demands, n, sizeof(Demand), compare_growth);
        FOREACH(demand, demands, n)
                demand->granted = demand->pool->count;

        FOREACH(demand, demands, n) {
                Room node = find_room(host, demands, n, demand->pool->numa_node),
                     all = find_room(host, demands, n, ALL_NODES);

                demand->possible = host->n_memory > 0
                                           ? count_within(demand, MIN(node.left, beyond_headroom(all)))
                                           : demand->count;
                if (demand->possible == demand->count)
                        demand->granted = demand->count;
        }

        FOREACH(demand, demands, n) {
                Room node = find_room(host, demands, n, demand->pool->numa_node),
                     all = find_room(host, demands, n, ALL_NODES);
                double bytes = MIN(node.left - node.total * SPARED_SHARE,
                                   all.left - all.total * SPARED_SHARE);

                if (demand->possible < demand->count)
                        demand->granted = MIN(count_within(demand, bytes), demand->possible);
        }
}
