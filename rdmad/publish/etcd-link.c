/* SPDX-License-Identifier: MIT */

#include "publish/etcd-link.h"
#include "base/log.h"
#include "base/timer.h"
#include "ipc/names.h"

/* The peers' file is written whole, so in a large cluster this bounds its share of the daemon's time. */
#define REST_PER_WRITE 4

static int on_publish_due(sd_event_source *source, uint64_t usec, void *userdata) {
        EtcdLink *etcd = userdata;
        uint64_t start = now();

        etcd->hooks->write_peers(etcd->userdata);
        etcd->publish_not_before = now() + MAX(COALESCE_TIME, REST_PER_WRITE * (now() - start));
        return 0;
}

void etcd_link_note_change(EtcdLink *etcd) {
        if (!TAKE(etcd->cache.changed, false))
                return;

        /* The bus answers from the cache at once, so the generation has to move now. */
        etcd->hooks->peers_changed(etcd->userdata);
        timer_advance(etcd->timer, etcd->publish_not_before);
}

void etcd_link_set_synced(EtcdLink *etcd, bool synced) {
        if (TAKE(etcd->synced, synced) != synced)
                etcd->hooks->synced_changed(etcd->userdata);
        if (!synced)
                peer_cache_doubt(&etcd->cache);
        etcd_link_note_change(etcd);
}

static void emit(EtcdLink *etcd, const char *member, const char *text) {
        int r = sd_bus_emit_signal(etcd->bus, BUS_PATH, BUS_ETCD, member, "s", text);

        if (r < 0)
                log_warning_errno(r, "Cannot reach rdmad-etcd: %m");
}

static void detach(EtcdLink *etcd) {
        if (etcd->client)
                emit(etcd, "Detached", etcd->client);

        free(TAKE_PTR(etcd->client));
        sd_bus_track_unref(TAKE_PTR(etcd->track));
        etcd_link_set_synced(etcd, false);
}

static int on_client_gone(sd_bus_track *track, void *userdata) {
        detach(userdata);
        return 1;
}

int etcd_link_attach(EtcdLink *etcd, const char *client) {
        _cleanup_(sd_bus_track_unrefp) sd_bus_track *track = NULL;
        int r;

        r = sd_bus_track_new(etcd->bus, &track, on_client_gone, etcd);
        if (r >= 0)
                r = sd_bus_track_add_name(track, client);
        if (r < 0)
                return r;

        detach(etcd);
        etcd->track = TAKE_PTR(track);
        etcd->client = xstrdup(client);
        etcd->dropped = 0;
        return 0;
}

bool etcd_link_follow_goal(EtcdLink *etcd, const Goal *goal) {
        const Spec *spec = goal->spec;
        uint32_t self_id = spec->self ? spec->self->id : UINT32_MAX;
        bool is_first = !etcd->cache.spec;

        /* Applying the same files again makes a new Spec, and is no reason to forget anything. */
        if (!is_first && streq(etcd->digest.text, goal->digest.text) && etcd->self_id == self_id) {
                etcd->cache.spec = spec;
                return false;
        }

        etcd->digest = goal->digest;
        etcd->self_id = self_id;
        peer_cache_reset(&etcd->cache, spec);
        if (is_first && spec->etcd.n_endpoints > 0)
                peer_cache_restore(&etcd->cache);

        etcd->cache.changed = false;
        detach(etcd);
        return true;
}

void etcd_link_update_record(EtcdLink *etcd, const Engine *e, const Report *report) {
        const Table *table = &report->table;

        if (e->goal.spec->etcd.n_endpoints == 0 || !table->self) {
                free(TAKE_PTR(etcd->record));
                return;
        }

        Arena *arena = e->plan->arena;
        Summary summary = summary_build(e->goal.spec, e->host, table, e->goal.digest.text,
                                        summary_rdma_core(arena), arena);
        _cleanup_free_ char *record = peer_record_format(table, report->verdict.state, &summary);

        SWAP(etcd->record, record);
        if (etcd->client && !streq(etcd->record, record))
                emit(etcd, "RecordChanged", etcd->record);
}

int etcd_link_init(EtcdLink *etcd, sd_event *event) {
        return timer_new(event, on_publish_due, etcd, &etcd->timer);
}

void etcd_link_done(EtcdLink *etcd) {
        peer_cache_reset(&etcd->cache, NULL);
        sd_event_source_disable_unref(etcd->timer);
        sd_bus_track_unref(etcd->track);
        free(etcd->client);
        free(etcd->record);
}
