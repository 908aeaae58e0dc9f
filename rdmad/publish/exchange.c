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
        m->exchange.publish_not_before = now() + MAX(COALESCE_TIME, REST_PER_WRITE * (now() - start));
        return 0;
}

void exchange_note_change(Manager *m) {
        Exchange *x = &m->exchange;

        if (!TAKE(x->facts.changed, false))
                return;

        /* The bus answers from the new facts at once, so a reader of pages has to be told now. */
        publish_next_generation(m);
        timer_advance(x->timer, x->publish_not_before);
}

void exchange_set_synced(Manager *m, bool synced) {
        if (TAKE(m->exchange.synced, synced) != synced)
                publish_notes(m);
        if (!synced)
                facts_doubt(&m->exchange.facts);
        exchange_note_change(m);
}

static void emit(Manager *m, const char *member, const char *text) {
        int r = sd_bus_emit_signal(m->bus, BUS_PATH, BUS_ETCD, member, "s", text);

        if (r < 0)
                log_warning_errno(r, "Cannot reach rdmad-etcd: %m");
}

static void detach(Manager *m) {
        Exchange *x = &m->exchange;

        if (x->client)
                emit(m, "Detached", x->client);

        free(TAKE_PTR(x->client));
        sd_bus_track_unref(TAKE_PTR(x->track));
        exchange_set_synced(m, false);
}

static int on_client_gone(sd_bus_track *track, void *userdata) {
        detach(userdata);
        return 1;
}

int exchange_attach(Manager *m, const char *client) {
        _cleanup_(sd_bus_track_unrefp) sd_bus_track *track = NULL;
        Exchange *x = &m->exchange;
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

void exchange_follow_goal(Manager *m) {
        const Goal *goal = &m->engine->goal;
        const Spec *spec = goal->spec;
        uint32_t self_id = spec->self ? spec->self->id : UINT32_MAX;
        Exchange *x = &m->exchange;
        bool is_first = !x->facts.spec;

        /* Applying the same files again makes a new Spec, and is no reason to forget anything. */
        if (!is_first && streq(x->digest.text, goal->digest.text) && x->self_id == self_id) {
                x->facts.spec = spec;
                return;
        }

        x->digest = goal->digest;
        x->self_id = self_id;
        facts_reset(&x->facts, spec);
        if (is_first && spec->etcd.n_endpoints > 0)
                facts_restore(&x->facts);

        x->facts.changed = false;
        share_forget_peers(&m->share);
        detach(m);
}

void exchange_update_record(Manager *m) {
        const Engine *e = m->engine;
        const Table *table = &m->report->table;
        Exchange *x = &m->exchange;

        if (e->goal.spec->etcd.n_endpoints == 0 || !table->self) {
                free(TAKE_PTR(x->record));
                return;
        }

        Arena *arena = e->plan->arena;
        Summary summary = summary_build(e->goal.spec, e->host, table, e->goal.digest.text,
                                        summary_rdma_core(arena), arena);
        _cleanup_free_ char *record = record_format(table, m->report->verdict.state, &summary);

        SWAP(x->record, record);
        if (x->client && !streq(x->record, record))
                emit(m, "RecordChanged", x->record);
}

int exchange_init(Manager *m, Error *error) {
        int r = timer_new(m->event, on_publish_due, m, &m->exchange.timer);

        return r < 0 ? error_set(error, r, "cannot set up the event loop: %m") : 0;
}

void exchange_done(Manager *m) {
        Exchange *x = &m->exchange;

        facts_doubt(&x->facts);
        if (m->report && x->facts.presence)
                publish_peers(m);

        facts_reset(&x->facts, NULL);
        sd_event_source_disable_unref(x->timer);
        sd_bus_track_unref(x->track);
        free(x->client);
        free(x->record);
}
