/* SPDX-License-Identifier: MIT */

/* rdmad-probe answers `rdmactl ping`. An open device holds up its own removal, and librdmacm never closes
 * one. So the answering is done by a child, which ends when it falls idle and is killed when a device is to
 * go. This process opens no device, and only starts the next child. */

#include <linux/netlink.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/service.h"
#include "helpers/probe/responder.h"

#define UEVENT_GROUP_KERNEL 1
#define PAUSE_MIN_MSEC 250
#define PAUSE_MAX_MSEC 30000

typedef struct Supervisor {
        int uevents, signals;
        pid_t child;    /* 0 if there is none */
        int pause_msec; /* before the next is started */
} Supervisor;

static int start_child(Supervisor *s) {
        pid_t parent = getpid();

        s->child = fork();
        if (s->child != 0)
                return s->child < 0 ? log_error_errno(negative_errno(), "Cannot fork: %m") : 0;

        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
                _exit(EXIT_FAILURE);

        (void) close(s->uevents);
        (void) close(s->signals);
        _exit(responder_run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void reap_child(Supervisor *s) {
        struct signalfd_siginfo info;
        int status;

        if (read(s->signals, &info, sizeof(info)) < 0 || waitpid(s->child, &status, WNOHANG) <= 0)
                return;

        s->child = 0;
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
                log_warning("The responder ended with signal %d.", WTERMSIG(status));

        s->pause_msec = status == 0 ? 0 : MIN(MAX(2 * s->pause_msec, PAUSE_MIN_MSEC), PAUSE_MAX_MSEC);
}

/* This uevent is the only notice of a removal that a holder always gets. A lost one may have been it. */
static void read_uevent(Supervisor *s) {
        char header[1024] = "";

        bool lost = recv(s->uevents, header, sizeof(header) - 1, MSG_DONTWAIT) < 0 && errno == ENOBUFS;
        if (!lost && !strstr(header, "/infiniband_verbs/"))
                return;

        s->pause_msec = MIN(s->pause_msec, PAUSE_MIN_MSEC);
        if (s->child > 0 && (lost || startswith(header, "remove@")))
                (void) kill(s->child, SIGKILL);
}

/* Asks sysfs, since librdmacm would load ib_core while someone may be upgrading the driver. */
static bool has_devices(void) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        return directory_list(arena, "/sys/class/infiniband").n > 0;
}

static int supervise(Supervisor *s) {
        for (int r = 0; r >= 0;) {
                struct pollfd fds[] = { { s->uevents, POLLIN, 0 }, { s->signals, POLLIN, 0 } };

                int n = poll(fds, ELEMENTSOF(fds), s->child > 0 ? -1 : s->pause_msec);
                if (n < 0 && errno != EINTR)
                        return log_error_errno(negative_errno(), "Cannot wait for events: %m");

                if (fds[0].revents)
                        read_uevent(s);
                if (fds[1].revents)
                        reap_child(s);
                if (n == 0 && has_devices())
                        r = start_child(s);
                else if (n == 0)
                        s->pause_msec = PAUSE_MAX_MSEC;
        }
        return -ECHILD;
}

static int run(void) {
        struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = UEVENT_GROUP_KERNEL };
        sigset_t mask;

        _cleanup_close_ int uevents = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
        if (uevents < 0 || bind(uevents, (struct sockaddr *) &address, sizeof(address)) < 0)
                return log_error_errno(negative_errno(), "Cannot listen for uevents: %m");

        sigemptyset(&mask);
        sigaddset(&mask, SIGCHLD);
        _cleanup_close_ int signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
        if (signals < 0 || sigprocmask(SIG_BLOCK, &mask, NULL) < 0)
                return log_error_errno(negative_errno(), "Cannot listen for signals: %m");

        return supervise(&(Supervisor){ .uevents = uevents, .signals = signals });
}

int main(int argc, char *argv[]) {
        return service_main(
                argv, "rdmad-probe",
                "Answers `rdmactl ping` from the nodes in the table. rdmad starts it, as rdmad-probe.service.",
                run);
}
