/* SPDX-License-Identifier: MIT */

#include <malloc.h>
#include <signal.h>

#include "apply/helper-units.h"
#include "base/file.h"
#include "base/log.h"
#include "bus/bus.h"
#include "manager.h"
#include "publish/publish.h"

void manager_set_skipped(Manager *m, const char *why) {
        char *copy = why ? xstrdup(why) : NULL;

        free(m->skipped);
        m->skipped = copy;
}

Phase manager_resting_phase(const Manager *m) {
        return spec_is_active(m->config.spec) ? PHASE_KEEP : PHASE_PASSIVE;
}

void manager_pursue(Manager *m, const Config *config, bool force, Phase phase) {
        Goal goal = config_goal(config, force);

        engine_set_goal(m->engine, &goal, phase);
}

/* A name or an address that tells the node its row can come after the daemon has started. */
static void look_for_own_row(Manager *m) {
        _cleanup_(config_done) Config config = {};

        if (config_select_find_row(m->engine->host, &m->config, &config) < 0)
                return;

        SWAP(m->config, config);
        manager_pursue(m, &m->config, m->config.copy.forced, manager_resting_phase(m));
        helper_units_sync(m->bus, m->config.spec);
}

static void on_observed(void *userdata) {
        publish(userdata);
}

static void on_changed(const Attempt *attempt, const char *value, void *userdata) {
        job_note_change(userdata, attempt, value);
}

static void on_settled(const char *failure, void *userdata) {
        Manager *m = userdata;

        publish_log(m);
        if (m->job.state != JOB_IDLE)
                job_advance(m, failure);
        else if (!m->config.spec->self)
                look_for_own_row(m);
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
        Error error;

        (void) job_reload(userdata, &(JobOptions){}, &error);
        return 0;
}

static int on_terminate(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
        return sd_event_exit(sd_event_source_get_event(source), 0);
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

        r = sd_event_add_signal(m->event, NULL, SIGTERM, on_terminate, m);
        if (r >= 0)
                r = sd_event_add_signal(m->event, NULL, SIGINT, on_terminate, m);
        return r < 0 ? r : sd_event_add_signal(m->event, NULL, SIGHUP, on_reload, m);
}

int manager_new(Manager **ret, Error *error) {
        static const EngineHooks hooks = { on_observed, on_changed, on_settled };
        _cleanup_(manager_freep) Manager *m = xcalloc(1, sizeof(Manager));
        int r;

        m->snapshot = -EBADF;

        r = sd_event_default(&m->event);
        if (r >= 0)
                r = sd_event_set_watchdog(m->event, true);
        if (r >= 0)
                r = watch_signals(m);
        if (r >= 0)
                r = job_init(m);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");

        /* The name comes before any file is touched: it is what keeps a second daemon out. */
        r = bus_connect(m, error);
        if (r >= 0)
                r = publish_init(m, error);
        if (r >= 0)
                r = etcd_link_init(m, error);
        if (r >= 0)
                r = engine_new(m->event, &hooks, m, &m->engine, error);
        if (r < 0)
                return r;

        *ret = TAKE_PTR(m);
        return 0;
}

int manager_start(Manager *m, Error *error) {
        _cleanup_free_ char *skipped = NULL;
        Start start;
        int r;

        r = config_select_at_start(m->engine->host, &m->config, &start, &skipped, error);
        if (r < 0)
                return r;

        manager_set_skipped(m, skipped);
        if (start.undo)
                job_resume_undo(m, start.force);
        else
                manager_pursue(m, &m->config, start.force, manager_resting_phase(m));

        malloc_trim(0);
        return 0;
}

void manager_free(Manager *m) {
        if (!m)
                return;

        etcd_link_done(m);
        sd_bus_flush_close_unref(m->bus);
        guard_done(&m->guard);
        events_free(m->events);
        upkeep_done(&m->upkeep);
        closep(&m->snapshot);
        engine_free(m->engine);
        job_done(&m->job);
        config_done(&m->config);
        json_decref(m->published);
        json_decref(m->logged);
        sd_event_source_disable_unref(m->changed_timer);
        sd_event_unref(m->event);
        free(m->skipped);
        free(m);
}
