/* SPDX-License-Identifier: MIT */

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "rdmactl/doctor/collect/child.h"

static ChildEnd child_wait(pid_t pid, int lifeline, int timeout_seconds) {
        int status;

        /* A child that is stuck in the kernel may never die, so it is not waited for. */
        if (poll(&(struct pollfd){ .fd = lifeline, .events = POLLIN }, 1, timeout_seconds * 1000) <= 0) {
                (void) kill(pid, SIGKILL);
                return CHILD_TIMED_OUT;
        }
        return waitpid(pid, &status, 0) == pid && status != 0 ? CHILD_DIED : CHILD_FINISHED;
}

static ChildEnd run_on_shared(void (*function)(void *), void *shared, int timeout_seconds) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
                return CHILD_DIED;

        _cleanup_close_ int lifeline = ends[0];
        pid_t pid = fork();
        if (pid == 0) {
                /* Closes our output in the child, or its reader would wait for a child that is stuck. */
                (void) close(STDOUT_FILENO);
                (void) open("/dev/null", O_WRONLY);
                (void) dup2(STDOUT_FILENO, STDERR_FILENO);
                function(shared);
                _exit(EXIT_SUCCESS);
        }

        (void) close(ends[1]);
        return pid < 0 ? CHILD_DIED : child_wait(pid, lifeline, timeout_seconds);
}

ChildEnd child_run(void (*function)(void *state), void *state, size_t size, int timeout_seconds) {
        void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

        if (shared == MAP_FAILED)
                return CHILD_DIED;

        memcpy(shared, state, size);
        ChildEnd end = run_on_shared(function, shared, timeout_seconds);
        memcpy(state, shared, size);
        (void) munmap(shared, size);
        return end;
}

struct ibv_context *device_open(const Device *device) {
        for (struct ibv_device **list = ibv_get_device_list(NULL); list && *list; list++)
                if (device->index >= 0 ? ibv_get_device_index(*list) == device->index
                                       : streq(ibv_get_device_name(*list), device->name))
                        return ibv_open_device(*list);

        errno = ENODEV;
        return NULL;
}
