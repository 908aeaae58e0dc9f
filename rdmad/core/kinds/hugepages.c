/* SPDX-License-Identifier: MIT */

/* (hugepages, node0/2M) → 1024 */

#include "host/sysfs.h"
#include "model/memory.h"
#include "plan/step.h"

typedef struct NumaNodes {
        uint32_t *nodes;
        size_t n;
} NumaNodes;

static void numa_add(Arena *arena, NumaNodes *set, uint32_t node) {
        if (!FIND(known, set->nodes, set->n, *known == node))
                *ARENA_APPEND(arena, set->nodes, set->n) = node;
}

static void numa_add_all(const Wants *w, NumaNodes *set) {
        FOREACH(pool, w->host->hugepages, w->host->n_hugepages)
                numa_add(w->arena, set, pool->numa_node);
        if (set->n == 0)
                numa_add(w->arena, set, 0);
}

/* A NIC that the firmware places on no NUMA node is equally near to all. */
static void numa_add_nic(const Wants *w, NumaNodes *set, int32_t node) {
        if (node >= 0)
                numa_add(w->arena, set, (uint32_t) node);
        else
                numa_add_all(w, set);
}

static void numa_add_nics(const Wants *w, NumaNodes *set, const Attachment *at) {
        Strings names = attachment_cabled_links(at, w->arena);

        if (names.n == 0 && at->device)
                numa_add_nic(w, set, at->device->numa_node);

        FOREACH(name, names.items, names.n) {
                const Link *link = host_link(w->host, *name);
                const PciFunction *function = link ? host_function(w->host, link->pci) : NULL;

                if (link)
                        numa_add_nic(w, set, function ? function->numa_node : -1);
        }
}

static NumaNodes choose_nodes(const Wants *w, const HugepagesSpec *pages) {
        NumaNodes set = {};

        if (pages->numa == NUMA_LISTED)
                return (NumaNodes){ pages->nodes, pages->n_nodes };
        if (pages->numa != NUMA_NIC) {
                numa_add_all(w, &set);
                return set;
        }

        FOREACH(at, w->plan->attachments, w->plan->n_attachments)
                if (at->network->link != LINK_IP)
                        numa_add_nics(w, &set, at);
        return set;
}

static const char *pool_target(Arena *arena, uint32_t node, uint64_t size) {
        return arena_printf(arena, "node%u/%s", node, SIZE_TEXT(size));
}

/* Counts the pools that the plan takes back too, since the others can have their memory. */
static void object_to_excess(Wants *w) {
        Demand *demands = NULL;
        size_t n = 0;

        FOREACH(pool, w->host->hugepages, w->host->n_hugepages) {
                const char *target = pool_target(w->arena, pool->numa_node, (uint64_t) pool->size);
                const Setting *setting = plan_find_setting(w->plan, w->kind, target);
                const LedgerEntry *entry = ledger_find(w->ledger, w->kind, target);

                if (setting || (entry && text_number(entry->found) < pool->count))
                        *ARENA_APPEND(w->arena, demands, n) = (Demand){
                                .pool = pool, .count = text_number(setting ? setting->value : entry->found)
                        };
        }

        demands_weigh(w->host, demands, n);
        FOREACH(demand, demands, n)
                if (demand->possible < demand->count)
                        plan_object(w->plan, true,
                                    "hugepages %s: %u pages cannot fit, as there is memory for %u at most",
                                    pool_target(w->arena, demand->pool->numa_node,
                                                (uint64_t) demand->pool->size),
                                    demand->count, demand->possible);
}

static void hugepages_want(Wants *w) {
        FOREACH(pages, w->spec->hugepages, w->spec->n_hugepages) {
                NumaNodes set = choose_nodes(w, pages);

                for (size_t i = 0; i < set.n; i++) {
                        size_t count = pages->numa == NUMA_SPREAD
                                               ? pages->count / set.n + (i < pages->count % set.n)
                                               : pages->count;

                        want(w, NULL, pool_target(w->arena, set.nodes[i], pages->size),
                             number_text(w->arena, (int64_t) count));
                }
                if (set.n == 0)
                        want(w, NULL, arena_printf(w->arena, "nic/%s", SIZE_TEXT(pages->size)),
                             number_text(w->arena, pages->count));
        }
        object_to_excess(w);
}

static const HugepagePool *find_pool(const Host *host, const char *target) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        return FIND(pool, host->hugepages, host->n_hugepages,
                    streq(pool_target(arena, pool->numa_node, (uint64_t) pool->size), target));
}

static Reading hugepages_get(const Host *host, const char *target, Arena *arena) {
        const HugepagePool *pool = find_pool(host, target);
        TargetParts parts = target_split(target);

        if (pool)
                return (Reading){ .value = number_text(arena, pool->count) };
        if (streq(parts.head, "nic"))
                return reading_unavailable(arena, "no RDMA network has found its NIC");

        return reading_unavailable(arena, "this machine has no %s pages on NUMA %s", parts.rest, parts.head);
}

/* The kernel accepts a partial allocation. Reading it back shows that. */
static int set_pool(const HugepagePool *pool, const char *count, Error *error) {
        int r = sysfs_set_hugepages(pool, count);

        if (r == -EINVAL)
                return error_set(error, r,
                                 "pages of this size can be reserved only on the kernel's command line");
        return r < 0 ? error_set(error, r, "%m") : 0;
}

/* Sets all pools at once, since they draw on the same memory. */
static void hugepages_finish(const Host *host, Attempt *attempts, size_t n) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Demand *demands = arena_alloc(arena, n * sizeof(Demand));

        for (size_t i = 0; i < n; i++)
                demands[i] = (Demand){ .pool = find_pool(host, attempts[i].target),
                                       .count = text_number(attempts[i].to) };
        demands_weigh(host, demands, n);

        FOREACH(demand, demands, n)
                FOREACH(attempt, attempts, n)
                        if (find_pool(host, attempt->target) == demand->pool)
                                attempt->result = set_pool(demand->pool, number_text(arena, demand->granted),
                                                           &attempt->error);
}

const Kind hugepages_kind = {
        .name = "hugepages",
        .flags = KIND_SLOW | KIND_MAY_FALL_SHORT | KIND_ESSENTIAL,
        .needs = OBSERVE_MEMORY,
        .keys = { "hugepages" },
        .disturbs = DISTURBS_NOTHING,
        .want = hugepages_want,
        .get = hugepages_get,
        .finish = hugepages_finish,
};
