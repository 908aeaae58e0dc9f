/* SPDX-License-Identifier: MIT */

/* rdmad-etcd: keeps this node's record in etcd, and tells the daemon of the others'. It has no privileges,
 * as it reads what comes from the network. */

#include <curl/curl.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "base/service.h"
#include "base/timer.h"
#include "helpers/etcd/gateway.h"
#include "helpers/etcd/session.h"

#define RETRY_MIN (200 * USEC_PER_MSEC)
#define RETRY_MAX (5 * USEC_PER_SEC)

typedef struct Service {
        sd_event *event;
        sd_event_source *timer;
        Session *session;
        uint64_t retry;
        Error last_error;
} Service;

static void service_done(Service *s) {
        session_free(s->session);
        sd_event_source_disable_unref(s->timer);
        sd_event_unref(s->event);
}

static void on_session_ended(const char *why, void *userdata) {
        Service *s = userdata;

        log_info("Starting again: %s.", why);
        timer_arm(s->timer, now() + jitter(RETRY_MIN));
}

static int on_start_due(sd_event_source *source, uint64_t usec, void *userdata) {
        Service *s = userdata;
        Error error;

        session_free(TAKE_PTR(s->session));
        if (session_new(s->event, on_session_ended, s, &s->session, &error) >= 0) {
                s->retry = RETRY_MIN;
                s->last_error = (Error){};
                return 0;
        }

        if (!streq(error.message, s->last_error.message))
                log_warning("Waiting: %s", error.message);
        (void) sd_notifyf(false, "STATUS=Waiting: %s", error.message);
        s->last_error = error;

        timer_arm(s->timer, now() + jitter(s->retry));
        s->retry = MIN(2 * s->retry, RETRY_MAX);
        return 0;
}

static int run(void) {
        _cleanup_(service_done) Service s = { .retry = RETRY_MIN };
        int r;

        (void) signal(SIGPIPE, SIG_IGN);
        r = service_loop_new(&s.event);
        if (r >= 0)
                r = timer_new(s.event, on_start_due, &s, &s.timer);
        if (r < 0)
                return log_error_errno(r, "Cannot set up the event loop: %m");

        /* The service is ready before it connects, so that nothing waits for etcd. */
        timer_arm(s.timer, now());
        (void) sd_notify(false, "READY=1");

        r = sd_event_loop(s.event);
        return r < 0 ? log_error_errno(r, "The event loop failed: %m") : 0;
}

static int run_with_curl(void) {
        int r;

        if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
                return log_error_errno(-EIO, "Cannot initialize libcurl.");

        r = run();
        curl_global_cleanup();
        return r;
}

int main(int argc, char *argv[]) {
        return service_main(
                argv, "rdmad-etcd",
                "Keeps this node's record in etcd, and tells rdmad of the other nodes'. rdmad starts it, as\n"
                "rdmad-etcd.service, when the configuration has the key \"etcd\".",
                run_with_curl);
}
