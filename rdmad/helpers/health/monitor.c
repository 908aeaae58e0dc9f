/* SPDX-License-Identifier: MIT */

#include <malloc.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"
#include "base/timer.h"
#include "health/journal.h"
#include "health/published.h"
#include "helpers/health/monitor.h"
#include "model/host-json.h"
#include "plan/daemon-state.h"

#define LOOK_DELAY (50 * USEC_PER_MSEC) /* the daemon writes several files in a row */
#define SAMPLE_GAP_MIN USEC_PER_SEC
#define OVERDUE (30 * USEC_PER_SEC)

/* What lasts for one round. */
typedef struct Round {
        Arena *arena;
        HealthPorts ports;
        PortOutcome *outcomes; /* NULL if it takes no samples */
        ArchiveBatch batch;
        int64_t clear; /* a request that has yet to be served, or 0 */
        bool reconfigured;
} Round;

static bool file_has_changed(const char *path, uint64_t *stamp) {
        struct stat st = {};

        (void) stat(path, &st);
        uint64_t new = hash_bytes(hash_bytes(HASH_INIT, &st.st_ino, sizeof(st.st_ino)), &st.st_mtim,
                                  sizeof(st.st_mtim));
        return TAKE(*stamp, new) != new;
}

static void follow_host(Monitor *m) {
        _cleanup_(host_freep) Host *host = NULL;
        Error error;

        if (!file_has_changed(HOST_FILE, &m->stamps.host))
                return;
        if (host_load(HOST_FILE, &host, &error) < 0)
                log_debug("%s", error.message);
        else
                SWAP(m->host, host);
}

/* Returns whether another configuration has come into force. */
static bool follow_spec(Monitor *m, Arena *arena) {
        _cleanup_(spec_freep) Spec *spec = NULL;
        DaemonState daemon_state;
        Error error;

        if (!m->host || !file_has_changed(DAEMON_STATE_FILE, &m->stamps.daemon_state))
                return false;

        daemon_state_load(arena, &daemon_state);
        if (m->spec && m->spec->self && streq(daemon_state.digest, m->digest))
                return false;
        if (published_load_spec(m->host, &spec, &error) < 0) {
                log_debug("%s", error.message);
                m->stamps.daemon_state = 0;
                return false;
        }

        SWAP(m->spec, spec);
        free(TAKE(m->digest, xstrdup(daemon_state.digest ?: "")));
        return spec;
}

static void follow_diary(Monitor *m) {
        if (!file_has_changed(DIARY_FILE, &m->stamps.diary))
                return;

        diary_done(&m->diary);
        m->diary = diary_load();
}

static bool is_disturbed(const Monitor *m, const HealthPort *port, uint64_t from, uint64_t until) {
        return diary_covers(&m->diary, &port->links, from, until) ||
               diary_covers(&m->diary, &port->functions, from, until);
}

/* A sample ends when rdmad's own step does, so that the step excuses as little as possible. One is also
 * taken when a port has gone down, which may be the flap that is one too many. */
static uint64_t next_sample(const Monitor *m) {
        uint64_t calm = diary_calm_from(&m->diary),
                 next = m->sampled + (uint64_t) m->spec->health.interval * USEC_PER_SEC;

        if (m->sampled == 0)
                return 0;
        if (m->gone_down.n > 0)
                next = MIN(next, m->sampled + SAMPLE_GAP_MIN);
        return calm > m->sampled ? MIN(next, calm) : next;
}

static PortHealth *find_record(HealthState *state, const HealthPort *port) {
        return FIND(record, state->ports, state->n_ports,
                    streq(record->network, port->network) &&
                            (port->network || (streq(record->device, port->device->name) &&
                                               record->port == port->port->number)));
}

/* A port keeps the name of its device while that is away. */
static void follow_ports(Monitor *m, const HealthPorts *ports) {
        HealthState old = m->judge.state, *state = &m->judge.state;

        state->ports = NULL;
        state->n_ports = 0;
        FOREACH(port, ports->items, ports->n) {
                const PortHealth *known = find_record(&old, port);
                PortHealth *record = ARENA_APPEND(m->judge.arena, state->ports, state->n_ports);

                *record = known ? *known
                                : (PortHealth){ port->network, .optics = OPTICS_UNKNOWN,
                                                .totals = counts_none() };
                if (port->port) {
                        record->device = port->device->name;
                        record->port = port->port->number;
                }
        }
        KEEP_IF(fault, state->faults.items, state->faults.n,
                rule_is_condition(health_rule_find(fault->rule)) ||
                        FIND(port, ports->items, ports->n, streq(port->name, fault->port)));
}

static void judge_conditions(Monitor *m, const Round *round) {
        FarEnds far_ends = far_ends_load(round->arena);
        HealthFaults faults = conditions_find(m->spec, m->host, &far_ends, round->arena);

        FOREACH(network, m->spec->networks, m->spec->n_networks) {
                const HealthPort *port = FIND(each, round->ports.items, round->ports.n,
                                              streq(each->network, network->name));
                bool own = port && is_disturbed(m, port, now(), now());

                for (HealthRule rule = 0; network->joined && rule_is_condition(rule); rule++)
                        if (judge_state(&m->judge, network->name, rule, &faults, own) &&
                            rule == RULE_PORT_DOWN && port && port->port && port->port->state != PORT_ACTIVE)
                                *LIST_APPEND(m->since_sample, &m->gone_down) = arena_strdup(m->since_sample,
                                                                                            port->name);
        }
}

static void archive_outcome(Round *round, const PortOutcome *outcome, const PortHealth *record) {
        const PortSample *sample = outcome->sample;
        PortUser *users = NULL;
        size_t n_users = 0;

        FOREACH(user, sample->users, sample->n_users)
                *ARENA_APPEND(round->arena, users, n_users) = sample_user_to_port_user(user, 0,
                                                                                       round->arena);
        *ARENA_APPEND(round->arena, round->batch.samples, round->batch.n_samples) = (ArchivedSample){
                record->network, record->device, record->port, sample->optics, outcome_to_slice(outcome, 0),
                users,           n_users
        };
}

static void judge_outcome(Monitor *m, Round *round, PortOutcome *outcome, PortHealth *record) {
        HealthFaults faults = outcome_list_faults(outcome, round->arena);
        const PortSample *sample = outcome->sample;
        const HealthPort *port = outcome->port;

        record->stuck = outcome->waited > 0;
        (void) judge_state(&m->judge, port->name, RULE_DRIVER_HANG, &faults, false);
        if (!sample)
                return;

        (void) judge_state(&m->judge, port->name, RULE_DEVLINK_STATE, &faults, false);
        if (sample->options.optics != OPTICS_OFF) {
                (void) judge_state(&m->judge, port->name, RULE_OPTICS, &faults, false);
                record->optics = sample->optics;
        }
        if (outcome->previous == 0)
                return;

        /* InfiniBand's own count stops at 255. */
        int64_t seen = SUM(int64_t, name, m->gone_down.items, m->gone_down.n, streq(*name, port->name));
        if (outcome->rise.counts.of[COUNTER_LINK_DOWNS] < 0 && seen > 0)
                outcome->rise.counts.of[COUNTER_LINK_DOWNS] = seen;

        judge_counts(&m->judge, port, &outcome->rise, outcome_to_slice(outcome, 0).msec,
                     is_disturbed(m, port, outcome->previous, sample->time));
        counts_add(&record->totals, &outcome->rise.counts);
        if (record->device)
                archive_outcome(round, outcome, record);
}

static void tell_of_boot(HealthJudge *judge) {
        struct timespec uptime;

        (void) clock_gettime(CLOCK_BOOTTIME, &uptime);
        judge_tell(judge, "node.boot", NULL, false, "The node has booted");
        judge->events[judge->n_events - 1].usec = MAX(judge->usec - uptime.tv_sec * (int64_t) USEC_PER_SEC,
                                                      0);
}

static void judge_round(Monitor *m, Round *round) {
        HealthJudge *judge = &m->judge;

        judge_begin(judge, m->spec, wall_clock(), (int64_t) (now() / USEC_PER_MSEC));
        if (TAKE(m->is_first_of_boot, false))
                tell_of_boot(judge);
        if (round->reconfigured)
                judge_clear(judge, RULE_EXPECT, "by a new configuration");

        follow_ports(m, &round->ports);
        judge_conditions(m, round);
        if (round->outcomes) {
                for (size_t i = 0; i < round->ports.n; i++)
                        judge_outcome(m, round, &round->outcomes[i], &judge->state.ports[i]);
                arena_free(TAKE(m->since_sample, arena_new()));
                m->gone_down = (Strings){};
                judge->state.sampled = judge->usec / (int64_t) USEC_PER_SEC;
        }

        if (round->clear != 0) {
                judge_clear(judge, RULES, "on request");
                judge->state.cleared = round->clear;
        }
        judge_end(judge);
}

static int store_round(Monitor *m, Round *round, Error *error) {
        const HealthSpec *health = &m->spec->health;
        HistoryEvent *events = NULL;
        int r;

        FOREACH(event, m->judge.events, m->judge.n_events)
                *ARENA_APPEND(round->arena, events, round->batch.n_events) = *event;
        FOREACH(event, m->diary.events, m->diary.n_events)
                *ARENA_APPEND(round->arena, events, round->batch.n_events) = *event;
        round->batch.events = events;
        round->batch.msec = m->judge.usec / (int64_t) USEC_PER_MSEC;
        if (round->batch.n_events == 0 && !round->outcomes)
                return 0;

        r = archive_write(&m->archive, &round->batch, error);
        if (r < 0)
                return r;

        diary_drop_events(&m->diary);
        if (m->pruned == 0 || round->reconfigured || now() - m->pruned >= USEC_PER_MINUTE) {
                m->pruned = now();
                r = archive_prune(&m->archive, round->batch.msec - health->keep * 1000, health->size, error);
        }
        return r < 0 ? r : 1;
}

static void keep_history(Monitor *m, Round *round) {
        HealthState *state = &m->judge.state;
        Error error;

        int r = store_round(m, round, &error);
        if (r < 0 && !state->why_not_stored)
                log_warning("Samples are being lost: %s", error.message);
        if (r > 0 && state->why_not_stored)
                log_info("Samples are being stored again.");
        if (r != 0)
                state->why_not_stored = r < 0 ? arena_strdup(m->judge.arena, error.message) : NULL;
}

/* A reboot mends no cable. The quiet time starts again after it, so the file changes only with the faults.
 */
static void keep_latches(Monitor *m, Arena *arena) {
        HealthJudge latches = { .arena = arena };
        uint64_t hash = HASH_INIT;
        Error error;

        FOREACH(fault, m->judge.state.faults.items, m->judge.state.faults.n)
                if (fault->unfit && fault->quiet_left > 0) {
                        HealthFault *kept = LIST_APPEND(arena, &latches.state.faults);

                        *kept = *fault;
                        kept->quiet_left = m->spec->health.quiet * 1000;
                        kept->active = false;
                        kept->lasted = 0;
                        hash = hash_bytes(hash, fault->summary, strlen(fault->summary));
                }
        if (hash == m->latches_saved)
                return;

        _cleanup_json_ json_t *json = judge_to_json(&latches);
        if (latches.state.faults.n > 0 ? json_file_save(HEALTH_LATCHES_FILE, json, &error) >= 0
                                       : file_remove(HEALTH_LATCHES_FILE) >= 0)
                m->latches_saved = hash;
}

/* Reading it back leaves the round's garbage behind. */
static void keep_state(Monitor *m) {
        _cleanup_json_ json_t *json = judge_to_json(&m->judge);
        Error error;

        if (json_file_save(HEALTH_STATE_FILE, json, &error) < 0)
                log_debug("%s", error.message);
        judge_from_json(&m->judge, json);
}

static int level_of(const HistoryEvent *event) {
        bool good = streq(event->id, "port.up") || streq(event->id, "health.fit") ||
                    streq(event->id, "health.cleared") || streq(event->id, "node.boot");

        return good || event->own ? LOG_INFO : LOG_WARNING;
}

static void run_round(Monitor *m, Round *round) {
        int64_t clear = attribute_read_number(RUN_DIRECTORY, basename(HEALTH_CLEAR_FILE), 0);

        round->clear = clear != m->judge.state.cleared ? MAX(clear, 0) : 0;
        round->ports = health_ports_find(m->spec, m->host, round->arena);

        /* What was counted before a request to clear must not come to light after it. */
        if (now() >= next_sample(m) || round->clear != 0) {
                m->sampled = now();
                round->outcomes = sampler_run(m->sampler, &round->ports, m->host, m->spec->health.optics,
                                              round->arena);
        }
        follow_diary(m);
        judge_round(m, round);

        FOREACH(event, m->judge.events, m->judge.n_events)
                journal_write_event(level_of(event), event);
        keep_history(m, round);
        keep_latches(m, round->arena);

        m->judge.state.running = true;
        m->judge.state.due = (int64_t) (next_sample(m) + OVERDUE);
        keep_state(m);
        reporter_tell(&m->reporter, &m->judge.state.faults);
}

static uint64_t next_round(const Monitor *m) {
        uint64_t next = next_sample(m);

        FOREACH(fault, m->judge.state.faults.items, m->judge.state.faults.n)
                if (fault->quiet_left > 0)
                        next = MIN(next, (uint64_t) (m->judge.msec + fault->quiet_left) * USEC_PER_MSEC);
        return next;
}

static int on_due(sd_event_source *source, uint64_t usec, void *userdata) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Round round = { .arena = arena };
        Monitor *m = userdata;

        follow_host(m);
        round.reconfigured = follow_spec(m, arena);
        if (!m->spec || !m->spec->health.enabled) {
                (void) sd_notify(false, "STATUS=Waiting for a configuration with a health group");
                timer_arm(m->timer, now() + 10 * USEC_PER_SEC);
                return 0;
        }

        run_round(m, &round);
        timer_arm(m->timer, next_round(m));

        /* The JSON of a full diary is large beside all that is kept between rounds. */
        malloc_trim(0);
        return 0;
}

static int on_published(sd_event_source *source, const struct inotify_event *event, void *userdata) {
        timer_advance(((Monitor *) userdata)->timer, now() + LOOK_DELAY);
        return 0;
}

static void resume(Monitor *m) {
        _cleanup_json_ json_t *json = NULL;
        Error ignored;

        m->is_first_of_boot = json_file_load(HEALTH_STATE_FILE, HEALTH_STATE_VERSION, &json, &ignored) < 0;
        if (m->is_first_of_boot)
                (void) json_file_load(HEALTH_LATCHES_FILE, HEALTH_STATE_VERSION, &json, &ignored);
        judge_from_json(&m->judge, json);
}

int monitor_start(Monitor *m, sd_event *event, Error *error) {
        int r;

        m->sampler = sampler_new();
        m->since_sample = arena_new();
        m->archive.path = DATABASE_FILE;
        (void) mkdir(HEALTH_STATE_DIRECTORY, 0755);
        resume(m);

        r = timer_new(event, on_due, m, &m->timer);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");
        timer_arm(m->timer, 0);

        r = sd_event_add_inotify(event, &m->watch, RUN_DIRECTORY, IN_MOVED_TO, on_published, m);
        if (r < 0)
                log_warning_errno(r,
                                  "Cannot watch " RUN_DIRECTORY ", so changes wait for the next sample: %m");
        return reporter_start(&m->reporter, event, error);
}

void monitor_done(Monitor *m) {
        if (TAKE(m->judge.state.running, false))
                keep_state(m);

        reporter_done(&m->reporter);
        sd_event_source_disable_unref(m->watch);
        sd_event_source_disable_unref(m->timer);
        archive_close(&m->archive);
        judge_done(&m->judge);
        arena_free(m->since_sample);
        sampler_free(m->sampler);
        diary_done(&m->diary);
        free(m->digest);
        spec_free(m->spec);
        host_free(m->host);
}
