/* SPDX-License-Identifier: MIT */

#include <signal.h>

#include "manager.h"

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
        Error error;

        (void) job_reload(userdata, &(JobOptions){}, &error);
        return 0;
}

static int watch_signals(Manager *m) {
        sigset_t mask;
        int r;

        sigemptyset(&mask);
        sigaddset(&mask, SIGTERM);
        sigaddset(&mask, SIGINT);
        sigaddset(&mask, SIGHUP);
        sigaddset(&mask, SIGCHLD);
        if (sigprocmask(SIG_BLOCK, &mask, NULL) < 0)
                return negative_errno();

        /* With no handler, a signal ends the loop. */
        r = sd_event_add_signal(m->event, NULL, SIGTERM, NULL, NULL);
        if (r >= 0)
                r = sd_event_add_signal(m->event, NULL, SIGINT, NULL, NULL);
        return r < 0 ? r : sd_event_add_signal(m->event, NULL, SIGHUP, on_reload, &m->applier);
}

int manager_start(Manager *m, Error *error) {
        int r;

        r = sd_event_default(&m->event);
        m->publisher = (Publisher){ m->event, .applier = &m->applier, .snapshot = -EBADF };
        if (r >= 0)
                r = sd_event_set_watchdog(m->event, true);
        if (r >= 0)
                r = watch_signals(m);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");

        /* The bus name keeps a second daemon out, so it is taken before any file is touched. */
        r = bus_connect(&m->publisher, &m->guard, error);
        if (r >= 0)
                r = publisher_init(&m->publisher, error);
        if (r < 0)
                return r;

        m->applier = (Applier){ &publisher_hooks, &m->publisher, .bus = m->publisher.bus };
        return applier_start(&m->applier, m->event, error);
}

void manager_done(Manager *m) {
        publisher_done(&m->publisher);
        sd_bus_flush_close_unref(m->publisher.bus);
        guard_done(&m->guard);
        applier_done(&m->applier);
        sd_event_unref(m->event);
}
