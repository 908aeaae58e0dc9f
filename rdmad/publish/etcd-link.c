/* SPDX-License-Identifier: MIT */

#include "base/log.h"
#include "base/timer.h"
#include "bus/bus.h"
#include "publish/publish.h"

/* The peers' file is written whole, so in a large cluster this bounds its share of the daemon's time. */
#define REST_PER_WRITE 4

static int on_publish_due(sd_event_source *source, uint64_t usec, void *userdata) {
        Manager *m = userdata;
        uint64_t start = now();

        publish_peers(m);
        m->etcd_link.publish_not_before = now() + MAX(COALESCE_TIME, REST_PER_WRITE * (now() - start));
        return 0;
}

void etcd_link_note_change(Manager *m) {
        EtcdLink *x = &m->etcd_link;

        if (!TAKE(x->cache.changed, false))
                return;

        /* The bus answers from the new facts at once, so a reader of pages has to be told now. */
        publish_next_generation(m);
        timer_advance(x->timer, x->publish_not_before);
}

void etcd_link_set_synced(Manager *m, bool synced) {
        if (TAKE(m->etcd_link.synced, synced) != synced)
                publish_daemon_state(m);
        if (!synced)
                peer_cache_doubt(&m->etcd_link.cache);
        etcd_link_note_change(m);
}

static void emit(Manager *m, const char *member, const char *text) {
        int r = sd_bus_emit_signal(m->bus, BUS_PATH, BUS_ETCD, member, "s", text);

        if (r < 0)
                log_warning_errno(r, "Cannot reach rdmad-etcd: %m");
}

static void detach(Manager *m) {
        EtcdLink *x = &m->etcd_link;

        if (x->client)
                emit(m, "Detached", x->client);

        free(TAKE_PTR(x->client));
        sd_bus_track_unref(TAKE_PTR(x->track));
        etcd_link_set_synced(m, false);
}

static int on_client_gone(sd_bus_track *track, void *userdata) {
        detach(userdata);
        return 1;
}

int etcd_link_attach(Manager *m, const char *client) {
        _cleanup_(sd_bus_track_unrefp) sd_bus_track *track = NULL;
        EtcdLink *x = &m->etcd_link;
        int r;

        r = sd_bus_track_new(m->bus, &track, on_client_gone, m);
        if (r >= 0)
                r = sd_bus_track_add_name(track, client);
        if (r < 0)
                return r;

        detach(m);
        x->track = TAKE_PTR(track);
        x->client = xstrdup(client);
        x->dropped = 0;
        return 0;
}

void etcd_link_follow_goal(Manager *m) {
        const Goal *goal = &m->engine->goal;
        const Spec *spec = goal->spec;
        uint32_t self_id = spec->self ? spec->self->id : UINT32_MAX;
        EtcdLink *x = &m->etcd_link;
        bool is_first = !x->cache.spec;

        /* Applying the same files again makes a new Spec, and is no reason to forget anything. */
        if (!is_first && streq(x->digest.text, goal->digest.text) && x->self_id == self_id) {
                x->cache.spec = spec;
                return;
        }

        x->digest = goal->digest;
        x->self_id = self_id;
        peer_cache_reset(&x->cache, spec);
        if (is_first && spec->etcd.n_endpoints > 0)
                peer_cache_restore(&x->cache);

        x->cache.changed = false;
        table_writer_forget_peers(&m->writer);
        detach(m);
}

void etcd_link_update_record(Manager *m) {
        const Engine *e = m->engine;
        const Table *table = &m->report->table;
        EtcdLink *x = &m->etcd_link;

        if (e->goal.spec->etcd.n_endpoints == 0 || !table->self) {
                free(TAKE_PTR(x->record));
                return;
        }

        Arena *arena = e->plan->arena;
        Summary summary = summary_build(e->goal.spec, e->host, table, e->goal.digest.text,
                                        summary_rdma_core(arena), arena);
        _cleanup_free_ char *record = peer_record_format(table, m->report->verdict.state, &summary);

        SWAP(x->record, record);
        if (x->client && !streq(x->record, record))
                emit(m, "RecordChanged", x->record);
}

int etcd_link_init(Manager *m, Error *error) {
        int r = timer_new(m->event, on_publish_due, m, &m->etcd_link.timer);

        return r < 0 ? error_set(error, r, "cannot set up the event loop: %m") : 0;
}

void etcd_link_done(Manager *m) {
        EtcdLink *x = &m->etcd_link;

        peer_cache_doubt(&x->cache);
        if (m->report && x->cache.presence)
                publish_peers(m);

        peer_cache_reset(&x->cache, NULL);
        sd_event_source_disable_unref(x->timer);
        sd_bus_track_unref(x->track);
        free(x->client);
        free(x->record);
}
