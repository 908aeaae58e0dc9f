/* SPDX-License-Identifier: MIT */

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/timer.h"
#include "engine/batch.h"

#define LINGER_PATIENCE (5 * USEC_PER_SEC)

typedef struct SharedResults {
        bool complete;
        Attempt attempts[];
} SharedResults;

Batch *batch_new(size_t capacity, bool reads) {
        Arena *arena = arena_new();
        Batch *batch = ARENA_NEW(arena, Batch);
        size_t size = sizeof(SharedResults) + capacity * sizeof(Attempt);
        void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

        *batch = (Batch){
                .arena = arena,
                .reads = reads,
                .shared = must_have(shared == MAP_FAILED ? NULL : shared),
                .shared_size = size,
        };
        batch->attempts = batch->shared->attempts;
        return batch;
}

void batch_free(Batch *batch) {
        for (Batch *next; batch; batch = next) {
                next = batch->next;
                sd_event_source_disable_unref(batch->child);
                sd_event_source_disable_unref(batch->patience);
                (void) munmap(batch->shared, batch->shared_size);
                arena_free(batch->arena);
        }
}

Attempt *batch_add(Batch *batch, const Step *step) {
        Attempt *attempt = &batch->attempts[batch->n_attempts++];

        *attempt = (Attempt){
                .kind = step->kind,
                .target = arena_strdup(batch->arena, step->target),
                .from = arena_strdup(batch->arena, step->from),
                .to = arena_strdup(batch->arena, step->to),
                .detail = arena_strdup(batch->arena, step->detail),
                .instance = step->instance,
                .disrupts = step->users.n > 0,
        };
        return attempt;
}

void batch_fail(Batch *batch, int result, const Error *error) {
        attempts_fail(batch->attempts, batch->n_attempts, result, error);
}

void batch_run(Batch *batch, const Host *host) {
        const Kind *kind = batch->attempts[0].kind;

        if (batch->reads) {
                kind->read(host, batch->attempts, batch->n_attempts);
                return;
        }

        if (kind->set)
                FOREACH(attempt, batch->attempts, batch->n_attempts)
                        attempt->result = kind->set(host, attempt->target, attempt->to, &attempt->error);
        if (kind->finish)
                kind->finish(host, batch->attempts, batch->n_attempts);
}

static int batch_end(Batch *batch) {
        if (!batch->shared->complete)
                batch_fail(batch, -EAGAIN, &(Error){ "it was interrupted" });

        batch->patience = sd_event_source_disable_unref(batch->patience);
        batch->done(batch->userdata);
        return 0;
}

static int on_child_exit(sd_event_source *source, const siginfo_t *info, void *userdata) {
        return userdata ? batch_end(userdata) : 0;
}

/* The device is no longer listed by now. The child stays blocked in the kernel until the last user closes
 * the device, and then dies without touching anything else. */
static int on_patience_over(sd_event_source *source, uint64_t usec, void *userdata) {
        Batch *batch = userdata;

        (void) sd_event_source_send_child_signal(batch->child, SIGKILL, NULL, 0);
        (void) sd_event_source_set_userdata(batch->child, NULL);
        (void) sd_event_source_set_floating(batch->child, true);
        batch->child = sd_event_source_unref(batch->child);
        return batch_end(batch);
}

static bool batch_may_linger(const Batch *batch) {
        return (batch->attempts[0].kind->flags & KIND_LINGERS) && streq(batch->attempts[0].to, NONE);
}

int batch_start(Batch *batch, const Host *host, sd_event *event, void (*done)(void *userdata),
                void *userdata) {
        pid_t pid = fork();
        int r;

        if (pid < 0)
                return negative_errno();
        if (pid == 0) {
                /* A child that held the bus connection would keep the daemon's name taken after the daemon
                 * has gone. */
                (void) syscall(__NR_close_range, STDERR_FILENO + 1, ~0U, 0);
                batch_run(batch, host);
                batch->shared->complete = true;
                _exit(EXIT_SUCCESS);
        }

        batch->done = done;
        batch->userdata = userdata;

        r = sd_event_add_child(event, &batch->child, pid, WEXITED, on_child_exit, batch);
        if (r < 0) {
                (void) waitpid(pid, NULL, 0);
                return r;
        }

        if (batch_may_linger(batch) && timer_new(event, on_patience_over, batch, &batch->patience) >= 0)
                timer_arm(batch->patience, now() + LINGER_PATIENCE);
        return 0;
}
