/* SPDX-License-Identifier: MIT */

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rdmactl/fabric/faults.h"
#include "rdmactl/fabric/fold.h"
#include "rdmactl/fabric/peer-wait.h"

#define PAUSE USEC_PER_SEC

typedef struct PeerWait {
        const Selection *selection;
        uint64_t deadline;
        Map reached; /* "PEER NETWORK" */
} PeerWait;

static int run_child(Probes *shared, const ProbeOptions *options) {
        int status;

        pid_t child = fork();
        if (child < 0)
                return negative_errno();
        if (child == 0) {
                (void) prctl(PR_SET_PDEATHSIG, SIGKILL);
                probes_run(shared, options);
                _exit(EXIT_SUCCESS);
        }

        if (waitpid(child, &status, 0) < 0)
                return negative_errno();
        return status == 0 ? 0 : -ECANCELED;
}

/* Probes in a child, since a process that waits for hours must not keep a device open. */
static int run_apart(Probes *probes, const ProbeOptions *options) {
        size_t size = probes->n * sizeof(Probe);
        int r;

        if (size == 0)
                return 0;

        Probe *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (shared == MAP_FAILED)
                return negative_errno();

        memcpy(shared, probes->items, size);
        r = run_child(&(Probes){ shared, probes->n }, options);
        memcpy(probes->items, shared, size);
        (void) munmap(shared, size);
        return r;
}

static const char *key_of(const Probe *probe, Arena *arena) {
        return arena_printf(arena, "%s %s", probe->peer, probe->network);
}

static void leave_out_reached(const PeerWait *b, Probes *probes, Arena *arena) {
        size_t n = 0;

        FOREACH(probe, probes->items, probes->n)
                if (!map_get(&b->reached, key_of(probe, arena)))
                        probes->items[n++] = *probe;
        probes->n = n;
}

static bool is_up(const View *view, const Probe *probe) {
        return streq(table_node_state(&view->report->table, probe->path.peer), "up");
}

static void describe_missing(const Probes *probes, Arena *arena, Error *error) {
        ProbeFaults faults = faults_gather(probes, arena);
        const ProbeFault *first = faults.items;

        error_format(error, 0, "%.400s on %s: %s%s%s%s", names_fold(arena, &first->peers),
                     first->example->network, probe_outcome(first->example, arena),
                     first->reason ? "; " : "", first->reason ?: "",
                     faults.n > 1 ? " (rdmactl ping shows the other faults)" : "");
}

/* Returns 1 if all peers have been reached, and 0 with `error` set if not. */
static int peer_wait_try(PeerWait *b, Args args, Error *error) {
        _cleanup_(arena_freep) Arena *arena = args.arena = arena_new();
        _cleanup_(view_done) View view = {};
        Probes probes;
        int r;

        r = view_load(&view, &args, &(ViewOptions){ .flags = OBSERVE_PKEYS }, error);
        if (r >= 0)
                r = probes_select(&view, b->selection, arena, &probes, error);
        if (r < 0)
                return r;

        const char *role = b->selection->role;
        if (probes.n == 0 && role && !node_has_role(&view.spec->roster, view.spec->self, role))
                return error_set(error, -EHOSTUNREACH,
                                 "this node shares no RDMA network with the role \"%s\"", role);

        /* However little time is left, there is one real try. */
        leave_out_reached(b, &probes, arena);
        r = run_apart(&probes,
                      &(ProbeOptions){ PROBE_DEFAULTS, .end = MAX(b->deadline, now() + 2 * PAUSE) });
        if (r < 0)
                return error_set(error, r, "cannot run the probes: %m");

        FOREACH(probe, probes.items, probes.n)
                if (probe->state == PROBE_PASSED || (probe->state == PROBE_SKIPPED && is_up(&view, probe)))
                        (void) map_add(&b->reached, key_of(probe, b->reached.arena), b);

        leave_out_reached(b, &probes, arena);
        if (probes.n > 0)
                describe_missing(&probes, arena, error);
        return probes.n == 0;
}

int peers_wait(const Args *args, Daemon *daemon, const Selection *selection, uint64_t deadline,
               Error *error) {
        PeerWait b = { selection, deadline, .reached.arena = args->arena };
        int r;

        for (;;) {
                r = peer_wait_try(&b, *args, error);
                if (r != 0)
                        return MIN(r, 0);

                /* A last try with too little time would only replace the real reason with a timeout. */
                bool is_last = now() + 3 * PAUSE > deadline;
                uint64_t until = is_last ? deadline : now() + PAUSE;

                while (r != -ETIME) {
                        daemon->changed = false;
                        json_array_clear(daemon->jobs);

                        r = daemon_wait(daemon, until, error);
                        if (r < 0 && r != -ETIME)
                                return r;
                }
                if (is_last)
                        return -ETIME;
        }
}
