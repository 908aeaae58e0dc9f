/* SPDX-License-Identifier: MIT */

#include <malloc.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "base/timer.h"
#include "helpers/etcd/feed.h"
#include "helpers/etcd/keys.h"
#include "helpers/etcd/lease.h"
#include "helpers/etcd/session.h"

#define COMPLAINT_INTERVAL (10 * USEC_PER_MINUTE)

struct Session {
        void (*ended)(const char *why, void *userdata);
        void *userdata;

        Arena *arena;
        DaemonLink daemon;
        Forwarder forwarder;
        Gateway *gateway;
        Lease lease;
        Feed *feeds;
        size_t n_feeds;

        bool has_record; /* on this member */
        bool healthy;
        sd_event_source *doubt_timer; /* for when what the daemon knows is too old */
        size_t complaints;
        uint64_t quiet_until;
};

static uint64_t lease_time(const Session *s) {
        return s->daemon.spec->etcd.lease * USEC_PER_SEC;
}

static void review_health(void *userdata) {
        Session *s = userdata;

        FOREACH(feed, s->feeds, s->n_feeds)
                if (!feed->is_watching)
                        return;
        if (!s->has_record)
                return;

        timer_arm(s->doubt_timer, now() + lease_time(s));
        /* The pause is reset only the second time, or a watch that fails at once is retried at full
         * speed. */
        if (TAKE(s->healthy, true)) {
                gateway_note_health(s->gateway);
                s->complaints = 0;
                return;
        }

        daemon_set_synced(&s->daemon, true);
        log_info("In step with %s.", gateway_endpoint(s->gateway));
        (void) sd_notifyf(false, "STATUS=In step with %s", gateway_endpoint(s->gateway));
        malloc_trim(0);
}

static void on_renewed(void *userdata) {
        Session *s = userdata;

        s->has_record = true;
        review_health(s);
}

static int on_doubt(sd_event_source *source, uint64_t usec, void *userdata) {
        Session *s = userdata;

        log_warning("Out of step with etcd for the length of a lease, so the peers' states are unknown.");
        s->healthy = false;
        daemon_set_synced(&s->daemon, false);
        FOREACH(feed, s->feeds, s->n_feeds)
                feed_rewind(feed);
        return 0;
}

static void on_resume(void *userdata) {
        Session *s = userdata;

        lease_resume(&s->lease);
        FOREACH(feed, s->feeds, s->n_feeds)
                feed_resume(feed);
}

/* Each member's failure is logged once, and after that one now and then. */
static void complain(Session *s, const char *why) {
        bool is_due = s->complaints++ < s->daemon.spec->etcd.n_endpoints || now() >= s->quiet_until;

        if (is_due)
                s->quiet_until = now() + COMPLAINT_INTERVAL;
        log_write(is_due ? LOG_WARNING : LOG_DEBUG, 0, "Cannot use %s", why);
        (void) sd_notifyf(false, "STATUS=Cannot use %s", why);
}

static void on_pause(const char *why, void *userdata) {
        Session *s = userdata;

        complain(s, why);
        s->healthy = s->has_record = false;
        lease_pause(&s->lease);
        FOREACH(feed, s->feeds, s->n_feeds) {
                /* The feed may have told the daemon something, even if the session never fully worked. */
                if (feed->revision > 0)
                        timer_advance(s->doubt_timer, now() + lease_time(s));
                feed_pause(feed);
        }
}

static void on_record_changed(const char *record, void *userdata) {
        lease_set_record(&((Session *) userdata)->lease, record);
}

static void on_detached(const char *why, void *userdata) {
        Session *s = userdata;

        s->ended(why, s->userdata);
}

static void add_feeds(Session *s) {
        Strings folders = watched_folders(s->daemon.spec, s->arena);

        FOREACH(folder, folders.items, folders.n)
                *APPEND(s, feeds) = (Feed){ .gateway = s->gateway,
                                            .forwarder = &s->forwarder,
                                            .folder = *folder,
                                            .watching = review_health,
                                            .userdata = s };
        FOREACH(feed, s->feeds, s->n_feeds)
                feed_init(feed);
}

static int add_lease(Session *s, sd_event *event, Error *error) {
        const Spec *spec = s->daemon.spec;

        s->lease = (Lease){
                .gateway = s->gateway,
                .key = node_key(spec, spec->self, s->arena),
                .seconds = spec->etcd.lease,
                .renewed = on_renewed,
                .userdata = s,
        };
        lease_set_record(&s->lease, s->daemon.first_record);
        return lease_init(&s->lease, event, error);
}

int session_new(sd_event *event, void (*ended)(const char *why, void *userdata), void *userdata,
                Session **ret, Error *error) {
        static const DaemonHooks daemon_hooks = { on_record_changed, on_detached };
        static const GatewayHooks gateway_hooks = { on_resume, on_pause };
        _cleanup_(session_freep) Session *s = xcalloc(1, sizeof(Session));
        int r;

        *s = (Session){ ended, userdata, arena_new(), .daemon = { .hooks = &daemon_hooks, .userdata = s } };

        r = timer_new(event, on_doubt, s, &s->doubt_timer);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");

        r = daemon_attach(&s->daemon, event, error);
        if (r >= 0)
                r = gateway_new(event, &s->daemon.spec->etcd, &gateway_hooks, s, &s->gateway, error);
        if (r >= 0)
                r = add_lease(s, event, error);
        if (r < 0)
                return r;

        forwarder_init(&s->forwarder, &s->daemon, s->daemon.spec);
        add_feeds(s);
        *ret = TAKE_PTR(s);
        return 0;
}

void session_free(Session *s) {
        if (!s)
                return;

        gateway_free(s->gateway);
        lease_done(&s->lease);
        forwarder_done(&s->forwarder);
        daemon_done(&s->daemon);
        sd_event_source_disable_unref(s->doubt_timer);
        arena_free(s->arena);
        free(s);
}
