/* SPDX-License-Identifier: MIT */

#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"
#include "base/timer.h"
#include "bringup/peers-file.h"
#include "bus.h"
#include "model/host-json.h"
#include "publish.h"

static Notes take_notes(const Manager *m, Arena *arena) {
        const Spec *spec = m->engine->goal.spec;
        Notes notes = {
                .pid = (uint32_t) getpid(),
                .node = spec->configured && spec->self ? roster_string(&spec->roster, spec->self->name)
                                                       : NULL,
                .digest = m->engine->goal.digest.text,
                .on_trial = m->job.state == JOB_TRYING || m->job.state == JOB_AWAITING,
                .confirm_by = m->job.state == JOB_AWAITING ? (int64_t) m->job.confirm_by : 0,
                .etcd_synced = m->exchange.synced,
        };

        notes.skipped = notes.on_trial ? NULL : m->skipped;
        tracker_list_troubles(&m->engine->tracker, arena, &notes);
        return notes;
}

/* Takes over `json`. */
static bool save_if_changed(const char *path, json_t *json, uint64_t *hash) {
        uint64_t next = json_hash(json);
        Error error;

        if (next != *hash && json_file_save(path, json, &error) < 0)
                log_warning("%s", error.message);

        json_decref(json);
        return TAKE(*hash, next) != next;
}

static void log_if_changed(const char *subject, const json_t *old, const json_t *new) {
        const char *state = json_get_text(new, "state"), *reason = json_get_text(new, "reason");

        if (streq(json_get_text(old, "state"), state) && streq(json_get_text(old, "reason"), reason))
                return;

        bool is_bad = streq(state, "degraded") || streq(state, "failed");
        log_write(is_bad ? LOG_WARNING : LOG_INFO, 0, "%s is %s%s%s", subject, state, reason ? ": " : "",
                  reason ?: "");
}

void publish_log(Manager *m) {
        _cleanup_json_ json_t *old = TAKE(m->logged, json_incref(m->published));
        const json_t *network;
        size_t i;

        json_array_foreach(json_object_get(m->logged, "networks"), i, network)
                log_if_changed(
                        json_get_text(network, "name"),
                        json_find_named(json_object_get(old, "networks"), json_get_text(network, "name")),
                        network);
        log_if_changed("The node", old, m->logged);
}

static json_t *summarize(const Manager *m) {
        const Table *table = &m->report->table;
        json_t *json = json_object();

        json_put(json, "state", json_text(word_of(&state_words, (int) m->report->verdict.state)));
        json_put(json, "reason", json_text(m->report->verdict.reason));
        json_put(json, "digest", json_digest(table->roster->digest));
        json_put(json, "self", json_number_or_null(table->self, table->self ? table->self->id : 0));
        json_put(json, "networks", report_networks_to_json(m->report));
        json_put(json, "ports", host_ports_to_json(m->engine->host, true));
        return json;
}

static bool update_summary(Manager *m) {
        _cleanup_json_ json_t *summary = summarize(m);
        const Verdict *verdict = &m->report->verdict;

        if (json_equal(summary, m->published))
                return false;

        SWAP(m->published, summary);
        (void) sd_notifyf(false, "STATUS=%s%s%s", word_of(&state_words, (int) verdict->state),
                          verdict->reason ? ": " : "", verdict->reason ?: "");
        return true;
}

/* From the clock, so that it does not repeat after a restart either. */
void publish_next_generation(Manager *m) {
        m->generation = MAX(m->generation + 1, now());
}

static void publish_table(Manager *m, bool changed) {
        changed |= share_prepare(&m->share, &m->report->table, &m->resolver.outlets);
        if (changed)
                publish_next_generation(m);

        changed |= share_commit(&m->share, &m->report->table, &m->resolver.outlets, m->generation);
        if (changed)
                timer_advance(m->changed_timer, m->changed_not_before);
}

void publish_peers(Manager *m) {
        share_forget_peers(&m->share);
        publish_table(m, true);
}

void publish_notes(Manager *m) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Notes notes = take_notes(m, arena);

        save_if_changed(NOTES_FILE, notes_to_json(&notes), &m->notes_hash);
}

void publish(Manager *m) {
        Engine *e = m->engine;

        exchange_follow_goal(m);

        Notes notes = take_notes(m, e->plan->arena);
        m->report = report_with_peers(report_build(e->goal.spec, e->host, e->plan, e->ledger, &notes),
                                      &m->exchange.facts.peers, e->plan->arena);
        m->resolver = table_resolver(&m->report->table, e->host, e->plan->arena);
        e->impatient = m->report->verdict.state == STATE_WAITING;

        save_if_changed(NOTES_FILE, notes_to_json(&notes), &m->notes_hash);
        if (TAKE(m->host_saved, e->observations) != e->observations &&
            save_if_changed(HOST_FILE, host_to_json(e->host), &m->host_hash) && m->snapshot >= 0)
                (void) close(TAKE_FD(m->snapshot));

        publish_table(m, update_summary(m));
        exchange_update_record(m);
}

static int on_changed_due(sd_event_source *source, uint64_t usec, void *userdata) {
        Manager *m = userdata;

        m->changed_not_before = now() + COALESCE_TIME;
        bus_announce_change(m);
        if (m->events)
                events_announce(m->events, m->generation);
        return 0;
}

int publish_init(Manager *m, Error *error) {
        int r;

        r = timer_new(m->event, on_changed_due, m, &m->changed_timer);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");

        /* Bring-up matters more, and librdmad polls where there is no socket. */
        r = events_new(m->event, &m->events);
        if (r < 0)
                log_warning_errno(r, "Cannot listen on " RUN_DIRECTORY "/" EVENTS_NAME ": %m");
        return 0;
}
