/* SPDX-License-Identifier: MIT */

#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"
#include "base/timer.h"
#include "bus/bus.h"
#include "model/host-json.h"
#include "publish/publish.h"
#include "state/peers-file.h"

static DaemonState take_daemon_state(const Manager *m, Arena *arena) {
        const Spec *spec = m->engine->goal.spec;
        DaemonState daemon_state = {
                .pid = (uint32_t) getpid(),
                .node = spec->configured && spec->self ? roster_string(&spec->roster, spec->self->name)
                                                       : NULL,
                .digest = m->engine->goal.digest.text,
                .on_trial = m->job.state == JOB_TRYING || m->job.state == JOB_AWAITING,
                .unwritten = arena_strdup(arena, m->upkeep.fault),
                .confirm_by = m->job.state == JOB_AWAITING ? (int64_t) m->job.confirm_by : 0,
                .etcd_synced = m->etcd_link.synced,
        };

        daemon_state.name = daemon_state.on_trial ? m->job.trial.node : m->config.node;
        daemon_state.skipped = daemon_state.on_trial ? NULL : m->skipped;
        tracker_list_problems(&m->engine->tracker, arena, &daemon_state);
        return daemon_state;
}

static uint64_t save_json(Manager *m, const char *path, uint64_t hash, const json_t *json) {
        _cleanup_free_ char *text = must_have(json_dumps(json, JSON_COMPACT));

        return upkeep_write(&m->upkeep, path, hash,
                            (struct iovec[]){ { text, strlen(text) }, { (char *) "\n", 1 } }, 2);
}

static void keep_daemon_state(Manager *m, const DaemonState *daemon_state) {
        _cleanup_json_ json_t *json = daemon_state_to_json(daemon_state);
        uint64_t hash = json_hash(json);

        if (!upkeep_holds(DAEMON_STATE_FILE, hash, m->stamps.daemon_state))
                m->stamps.daemon_state = save_json(m, DAEMON_STATE_FILE, hash, json);
}

static void keep_host(Manager *m) {
        const Engine *e = m->engine;

        if (TAKE(m->host_hashed, e->observations) == e->observations &&
            upkeep_holds(HOST_FILE, m->host_hash, m->stamps.host))
                return;

        _cleanup_json_ json_t *json = host_to_json(e->host);
        uint64_t hash = json_hash(json);

        if (TAKE(m->host_hash, hash) != hash && m->snapshot >= 0)
                (void) close(TAKE_FD(m->snapshot));
        if (!upkeep_holds(HOST_FILE, hash, m->stamps.host))
                m->stamps.host = save_json(m, HOST_FILE, hash, json);
}

static void keep_copy(Manager *m, Slot slot, const Config *config, uint64_t *stamp) {
        const char *path = slot == SLOT_TRIAL ? STORE_TRIAL : STORE_CURRENT;
        uint64_t contents = config_hash(config);
        Error error;

        if (upkeep_holds(path, contents, *stamp))
                return;

        if (config_select_mend(slot, config, &error) < 0)
                upkeep_fail(&m->upkeep, &error);
        else
                *stamp = upkeep_stamp(path, contents);
}

/* The engine writes it when it changes. Without it, the next daemon could put nothing back. */
static void keep_ledger(Manager *m) {
        Ledger *ledger = m->engine->ledger;
        uint64_t saved = ledger->saved[false], stamp = upkeep_stamp(ledger_path(false), 0);
        Error error;

        if (saved != 0 && (stamp == 0 || (saved == m->ledger_stamped && stamp != m->stamps.ledger))) {
                ledger->saved[false] = ~saved;
                if (ledger_save(ledger, false, &error) < 0) {
                        ledger->saved[false] = saved;
                        upkeep_fail(&m->upkeep, &error);
                        return;
                }
                stamp = upkeep_stamp(ledger_path(false), 0);
        }

        m->ledger_stamped = ledger->saved[false];
        m->stamps.ledger = stamp;
}

/* Bring-up matters more, and librdmad polls where there is no socket. Those who listened connect again. */
static void keep_events(Manager *m) {
        Error error;
        int r;

        if (upkeep_holds(EVENTS_SOCKET, 0, m->stamps.events))
                return;

        events_free(TAKE_PTR(m->events));
        r = events_new(m->event, &m->events);
        if (r < 0) {
                error_format(&error, r, "cannot listen on " EVENTS_SOCKET ": %m");
                upkeep_fail(&m->upkeep, &error);
                return;
        }

        m->stamps.events = upkeep_stamp(EVENTS_SOCKET, 0);
        events_announce(m->events, m->generation);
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
        changed |= table_writer_prepare(&m->writer, &m->report->table, &m->resolver.locals);
        if (changed)
                publish_next_generation(m);

        changed |= table_writer_commit(&m->writer, &m->report->table, &m->resolver.locals, m->generation);
        if (changed)
                timer_advance(m->changed_timer, m->changed_not_before);
}

void publish_peers(Manager *m) {
        table_writer_forget_peers(&m->writer);
        publish_table(m, true);
}

void publish_daemon_state(Manager *m) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DaemonState daemon_state = take_daemon_state(m, arena);

        keep_daemon_state(m, &daemon_state);
}

static void publish_once(Manager *m) {
        Engine *e = m->engine;

        etcd_link_follow_goal(m);

        DaemonState daemon_state = take_daemon_state(m, e->plan->arena);
        m->report = report_with_peers(report_build(e->goal.spec, e->host, e->plan, e->ledger, &daemon_state),
                                      &m->etcd_link.cache.peers, e->plan->arena);
        m->resolver = table_resolver(&m->report->table, e->host, e->plan->arena);
        e->poll_fast = m->report->verdict.state == STATE_WAITING;

        /* The notes point to the copies. */
        keep_copy(m, SLOT_CURRENT, &m->config, &m->stamps.current);
        if (daemon_state.on_trial)
                keep_copy(m, SLOT_TRIAL, &m->job.trial, &m->stamps.trial);
        keep_ledger(m);
        keep_daemon_state(m, &daemon_state);
        keep_host(m);

        publish_table(m, update_summary(m));
        keep_events(m);
        etcd_link_update_record(m);
        upkeep_review(&m->upkeep);
}

/* Whether the files could be written is part of what they say. */
void publish(Manager *m) {
        bool had_fault = m->upkeep.fault;

        publish_once(m);
        if (had_fault != !!m->upkeep.fault)
                publish_once(m);
}

static int on_upkeep_due(sd_event_source *source, uint64_t usec, void *userdata) {
        publish(userdata);
        return 0;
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
        if (r >= 0)
                r = upkeep_init(&m->upkeep, m->event, on_upkeep_due, m);

        m->writer.upkeep = &m->upkeep;
        return r < 0 ? error_set(error, r, "cannot set up the event loop: %m") : 0;
}
