/* SPDX-License-Identifier: MIT */

#include "publish/etcd-link.h"
#include "base/log.h"
#include "base/timer.h"
#include "ipc/names.h"

/* The peers' file is written whole, so in a large cluster this bounds its share of the daemon's time. */
#define REST_PER_WRITE 4

static int on_publish_due(sd_event_source *source, uint64_t usec, void *userdata) {
        EtcdLink *x = userdata;
        uint64_t start = now();

        x->hooks->write_peers(x->userdata);
        x->publish_not_before = now() + MAX(COALESCE_TIME, REST_PER_WRITE * (now() - start));
        return 0;
}

void etcd_link_note_change(EtcdLink *x) {
        if (!TAKE(x->cache.changed, false))
                return;

        /* The bus answers from the cache at once, so the generation has to move now. */
        x->hooks->peers_changed(x->userdata);
        timer_advance(x->timer, x->publish_not_before);
}

void etcd_link_set_synced(EtcdLink *x, bool synced) {
        if (TAKE(x->synced, synced) != synced)
                x->hooks->synced_changed(x->userdata);
        if (!synced)
                peer_cache_doubt(&x->cache);
        etcd_link_note_change(x);
}

static void emit(EtcdLink *x, const char *member, const char *text) {
        int r = sd_bus_emit_signal(x->bus, BUS_PATH, BUS_ETCD, member, "s", text);

        if (r < 0)
                log_warning_errno(r, "Cannot reach rdmad-etcd: %m");
}

static void detach(EtcdLink *x) {
        if (x->client)
                emit(x, "Detached", x->client);

        free(TAKE_PTR(x->client));
        sd_bus_track_unref(TAKE_PTR(x->track));
        etcd_link_set_synced(x, false);
}

static int on_client_gone(sd_bus_track *track, void *userdata) {
        detach(userdata);
        return 1;
}

int etcd_link_attach(EtcdLink *x, const char *client) {
        _cleanup_(sd_bus_track_unrefp) sd_bus_track *track = NULL;
        int r;

        r = sd_bus_track_new(x->bus, &track, on_client_gone, x);
        if (r >= 0)
                r = sd_bus_track_add_name(track, client);
        if (r < 0)
                return r;

        detach(x);
        x->track = TAKE_PTR(track);
        x->client = xstrdup(client);
        x->dropped = 0;
        return 0;
}

bool etcd_link_follow_goal(EtcdLink *x, const Goal *goal) {
        const Spec *spec = goal->spec;
        uint32_t self_id = spec->self ? spec->self->id : UINT32_MAX;
        bool is_first = !x->cache.spec;

        /* Applying the same files again makes a new Spec, and is no reason to forget anything. */
        if (!is_first && streq(x->digest.text, goal->digest.text) && x->self_id == self_id) {
                x->cache.spec = spec;
                return false;
        }

        x->digest = goal->digest;
        x->self_id = self_id;
        peer_cache_reset(&x->cache, spec);
        if (is_first && spec->etcd.n_endpoints > 0)
                peer_cache_restore(&x->cache);

        x->cache.changed = false;
        detach(x);
        return true;
}

void etcd_link_update_record(EtcdLink *x, const Engine *e, const Report *report) {
        const Table *table = &report->table;

        if (e->goal.spec->etcd.n_endpoints == 0 || !table->self) {
                free(TAKE_PTR(x->record));
                return;
        }

        Arena *arena = e->plan->arena;
        Summary summary = summary_build(e->goal.spec, e->host, table, e->goal.digest.text,
                                        summary_rdma_core(arena), arena);
        _cleanup_free_ char *record = peer_record_format(table, report->verdict.state, &summary);

        SWAP(x->record, record);
        if (x->client && !streq(x->record, record))
                emit(x, "RecordChanged", x->record);
}

int etcd_link_init(EtcdLink *x, sd_event *event) {
        return timer_new(event, on_publish_due, x, &x->timer);
}

void etcd_link_done(EtcdLink *x) {
        peer_cache_reset(&x->cache, NULL);
        sd_event_source_disable_unref(x->timer);
        sd_bus_track_unref(x->track);
        free(x->client);
        free(x->record);
}
