/* SPDX-License-Identifier: MIT */

/* Searches for the largest memory registration that works. */

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/errno-name.h"
#include "base/file.h"
#include "rdmactl/doctor/collect/child.h"
#include "rdmactl/doctor/collect/collect.h"

#define SEARCH_TIMEOUT_SECONDS 60
#define PRECISION 64 /* the search ends within this fraction of the answer */

typedef struct Search {
        const Device *device;
        uint64_t ceiling;
        uint64_t works, fails; /* the largest and the smallest size so far; 0 for none */
        int problem;
} Search;

/* Pinned pages cannot be swapped out, so a fifth of what is free is left to everyone else. */
static int64_t memory_to_spare(Arena *arena) {
        Strings meminfo = file_lines(arena, "/proc/meminfo");
        int64_t available = strtoll(lines_find(&meminfo, "MemAvailable:") ?: "0", NULL, 10) * 1024;
        char *cgroup = arena_strdup(arena, process_cgroup(arena, "/proc/self", NULL));

        for (; cgroup && startswith(cgroup, "/sys/fs/cgroup"); *strrchr(cgroup, '/') = '\0') {
                int64_t left = attribute_read_number(cgroup, "memory.max", INT64_MAX) -
                               attribute_read_number(cgroup, "memory.current", 0);

                available = MIN(available, MAX(left, 0));
        }
        return available / 5 * 4 >> 20 << 20;
}

static void try_size(Search *s, struct ibv_pd *pd, uint64_t size) {
        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                            -1, 0);
        struct ibv_mr *mr = memory == MAP_FAILED ? NULL
                                                 : ibv_reg_mr(pd, memory, size, IBV_ACCESS_LOCAL_WRITE);

        if (mr) {
                s->works = size;
                (void) ibv_dereg_mr(mr);
        } else {
                s->problem = -negative_errno();
                s->fails = size;
        }
        if (memory != MAP_FAILED)
                (void) munmap(memory, size);
}

static void search(void *state) {
        uint64_t page = (uint64_t) sysconf(_SC_PAGESIZE);
        struct rlimit memlock;
        Search *s = state;

        /* If memory runs out all the same, the OOM killer should pick this process. */
        (void) attribute_write("/proc/self", "oom_score_adj", "1000");

        struct ibv_context *context = device_open(s->device);
        struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
        if (!pd) {
                s->problem = -negative_errno();
                return;
        }

        try_size(s, pd, s->ceiling);
        if (getrlimit(RLIMIT_MEMLOCK, &memlock) == 0 && memlock.rlim_cur >= page &&
            memlock.rlim_cur < s->fails)
                try_size(s, pd, memlock.rlim_cur / page * page);

        while (s->fails >= s->works + MAX(2 * page, s->works / PRECISION))
                try_size(s, pd, (s->works + (s->fails - s->works) / 2) / page * page);
}

/* Only one device is tried, as pinning takes about a second for each few GiB. */
static const Device *choose_device(const Collector *c) {
        CheckedPorts ports = checked_ports_find(c->view, c->arena);
        const Device *spare = NULL;

        FOREACH(checked, ports.items, ports.n) {
                if (!checked->at.port || checked->at.device->no_verbs)
                        continue;
                if (checked_is_used(checked))
                        return checked->at.device;
                spare = spare ?: checked->at.device;
        }
        return spare;
}

void collect_registration(Collector *c, uint64_t size) {
        int64_t available = memory_to_spare(c->arena);
        Search s = { .device = choose_device(c), .ceiling = MIN(size, (uint64_t) available) };
        Evidence *e = c->evidence;

        if (!s.device)
                return;

        ChildEnd end = s.ceiling > 0 ? child_run(search, &s, sizeof(s), SEARCH_TIMEOUT_SECONDS)
                                     : CHILD_FINISHED;
        const char *error = errno_name(s.problem);

        *ARENA_APPEND(c->arena, e->registrations, e->n_registrations) = (Registration){
                .device = s.device->name,
                .wanted = (int64_t) size,
                .largest = (int64_t) s.works,
                .available = available,
                .error = end == CHILD_DIED ? "a fatal signal" : error,
                .timed_out = end == CHILD_TIMED_OUT,
        };
}
