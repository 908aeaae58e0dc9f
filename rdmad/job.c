/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <malloc.h>

#include "base/log.h"
#include "base/timer.h"
#include "bringup/store.h"
#include "bus.h"
#include "companions.h"
#include "host/mstconfig.h"
#include "manager.h"
#include "publish.h"

static void job_open(Job *job) {
        /* From the clock, so that a client that outlives the daemon never takes another job for its own. */
        job->id = MAX(job->id + 1, now());
        json_decref(job->steps);
        job->steps = json_array();
        free(TAKE_PTR(job->failure));
}

static void job_fail(Job *job, const char *failure) {
        char *text = job->failure ? xasprintf("%s; going back failed too: %s", job->failure, failure)
                                  : xstrdup(failure);

        free(job->failure);
        job->failure = text;
}

static void job_report(Manager *m, bool undone) {
        _cleanup_json_ json_t *outcome = json_object();
        const Plan *plan = m->engine->plan;
        Job *job = &m->job;

        publish(m);

        json_put(outcome, "ok", json_boolean(!job->failure));
        json_put(outcome, "message", json_text(job->failure));
        json_put(outcome, "undone", json_boolean(undone));
        json_put(outcome, "changed", json_boolean(json_array_size(job->steps) > 0));
        json_put(outcome, "confirm",
                 json_number_or_null(job->state == JOB_AWAITING, job->options.confirm_seconds));
        json_put(outcome, "state", json_text(word_of(&state_words, (int) m->report->verdict.state)));
        json_put(outcome, "reason", json_text(m->report->verdict.reason));
        json_put(outcome, "warnings", json_strings(&plan->warnings));

        FOREACH(step, plan->steps, job->failure ? 0 : plan->n_steps)
                if (step->hold == HOLD_WAITING)
                        json_push(job->steps, step_to_json(step));
        json_put(outcome, "steps", json_incref(job->steps));

        bus_announce_job(m, job->id, outcome);
}

static void job_finish(Manager *m) {
        bool undone = TAKE(m->job.state, JOB_IDLE) == JOB_UNDOING;

        engine_set_phase(m->engine, manager_resting_phase(m));
        companions_sync(m->bus, m->config.spec);
        job_report(m, undone);
        malloc_trim(0);
}

static void job_undo(Manager *m, const char *why, bool force) {
        _cleanup_free_ char *skipped = origin_explain_skip(why);
        Job *job = &m->job;

        log_warning("Going back to the previous configuration: %s", why);
        if (!job->options.is_rollback)
                manager_set_skipped(m, job->trial.digest == m->config.digest ? NULL : skipped);

        timer_disarm(job->confirm_timer);
        job->state = JOB_UNDOING;
        json_array_clear(job->steps);
        engine_set_goal(m->engine, &(Goal){ m->config.spec, config_digest(&m->config), .force = force },
                        PHASE_UNDO);
        config_done(&job->trial);
}

/* /etc still has what was rolled back, unless this was the rollback of a rollback. */
static void disown_etc(Manager *m) {
        _cleanup_free_ char *skipped = origin_explain_skip("it was rolled back");
        Error error;

        if (store_disown_previous(&error) < 0)
                log_warning("The next boot will not know of the rollback: %s", error.message);
        if (!origin_etc_has(&m->config))
                manager_set_skipped(m, skipped);
}

static void job_commit(Manager *m) {
        Job *job = &m->job;
        Error error;

        if (store_commit(job->trial.digest, &error) < 0) {
                job_fail(job, error.message);
                job_undo(m, error.message, job->options.force);
                return;
        }

        timer_disarm(job->confirm_timer);
        SWAP(m->config, job->trial);
        config_done(&job->trial);
        manager_set_skipped(m, NULL);
        if (job->options.is_rollback)
                disown_etc(m);

        job->state = JOB_COMMITTING;
        if (m->engine->phase == PHASE_PASSIVE)
                job_finish(m);
        else
                engine_set_phase(m->engine, job->options.is_reload || job->options.is_rollback
                                                    ? PHASE_KEEP
                                                    : PHASE_COMMIT);
}

static void job_await(Manager *m) {
        Job *job = &m->job;

        job->state = JOB_AWAITING;
        job->confirm_by = now() + job->options.confirm_seconds * USEC_PER_SEC;
        timer_arm(job->confirm_timer, job->confirm_by);
        engine_set_phase(m->engine, PHASE_PROBATION);
        job_report(m, false);
}

void job_advance(Manager *m, const char *failure) {
        Job *job = &m->job;

        if (job->state == JOB_AWAITING)
                return;
        if (failure)
                job_fail(job, failure);

        if (job->state == JOB_UNDOING)
                store_abort();

        if (job->state != JOB_TRYING)
                job_finish(m);
        else if (failure)
                job_undo(m, failure, job->options.force);
        else if (job->options.confirm_seconds > 0)
                job_await(m);
        else
                job_commit(m);
}

void job_note_change(Manager *m, const Attempt *attempt, const char *value) {
        Step step = { .kind = attempt->kind, .target = attempt->target, .from = attempt->from, .to = value };

        /* After a failure the node ends as it was, so there is nothing to list. */
        if (m->job.state == JOB_IDLE || m->job.state == JOB_AWAITING ||
            (m->job.state == JOB_UNDOING && m->job.failure))
                return;

        json_t *json = step_to_json(&step);
        json_put(json, "disrupts", json_boolean(attempt->disrupts));
        json_push(m->job.steps, json);
}

static int check_idle(const Job *job, Error *error) {
        if (job->state == JOB_AWAITING)
                return error_set(error, -EALREADY,
                                 "the last apply awaits rdmactl confirm or rdmactl rollback");

        return job->state == JOB_IDLE ? 0 : error_set(error, -EALREADY, "another apply is running");
}

/* Takes over `config` if it succeeds. */
static int job_try(Manager *m, Config *config, const Sources *sources, const JobOptions *options,
                   Error *error) {
        bool passive = options->is_reload && !spec_is_active(config->spec);
        Job *job = &m->job;
        int r;

        r = passive ? 0 : engine_check(m->engine, config->spec, options->force, error);
        if (r < 0)
                return r;

        config->forced = config->forced || (options->force && !options->is_rollback);
        if (store_begin(sources, config->forced, error) < 0)
                return -EIO;

        job_open(job);
        job->state = JOB_TRYING;
        job->options = *options;
        SWAP(job->trial, *config);
        log_info("Applying configuration %s.", config_digest(&job->trial).text);

        mstconfig_forget();
        engine_set_goal(m->engine,
                        &(Goal){ job->trial.spec, config_digest(&job->trial), .force = options->force },
                        passive ? PHASE_PASSIVE : PHASE_TRIAL);
        return 0;
}

int job_apply(Manager *m, const JobOptions *options, Error *error) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        _cleanup_(config_done) Config config = {};
        int r;

        r = check_idle(&m->job, error);
        if (r < 0)
                return r;

        if (origin_load_etc(&config, &sources, error) >= 0)
                return job_try(m, &config, sources, options, error);

        _cleanup_free_ char *skipped = origin_explain_skip(error->message);
        manager_set_skipped(m, skipped);
        publish(m);
        return -EINVAL;
}

int job_confirm(Manager *m, const JobOptions *options, Error *error) {
        if (m->job.state != JOB_AWAITING)
                return check_idle(&m->job, error)
                               ?: error_set(error, -ESRCH, "no apply awaits confirmation");

        job_open(&m->job);
        job_commit(m);
        return 0;
}

int job_rollback(Manager *m, const JobOptions *options, Error *error) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        _cleanup_(config_done) Config config = {};
        int r;

        if (m->job.state == JOB_AWAITING) {
                job_open(&m->job);
                job_undo(m, "it was rolled back", m->job.options.force || options->force);
                return 0;
        }

        r = check_idle(&m->job, error);
        if (r < 0)
                return r;

        r = origin_load_stored(STORE_PREVIOUS, NULL, &config, &sources, error);
        if (r < 0)
                return r == -ENOENT ? error_set(error, -ESRCH, "there is no earlier configuration") : -EIO;

        return job_try(m, &config, sources,
                       &(JobOptions){ .force = options->force || m->config.forced, .is_rollback = true },
                       error);
}

void job_resume_undo(Manager *m, bool force) {
        job_open(&m->job);
        m->job.state = JOB_UNDOING;
        engine_set_goal(m->engine, &(Goal){ m->config.spec, config_digest(&m->config), .force = force },
                        PHASE_UNDO);
}

static int on_confirm_timeout(sd_event_source *source, uint64_t usec, void *userdata) {
        Manager *m = userdata;
        _cleanup_free_ char *why = xasprintf("it was not confirmed within %" PRIu32 " s",
                                             m->job.options.confirm_seconds);

        job_open(&m->job);
        job_fail(&m->job, why);
        job_undo(m, why, m->job.options.force);
        return 0;
}

int job_init(Manager *m) {
        return timer_new(m->event, on_confirm_timeout, m, &m->job.confirm_timer);
}

void job_done(Job *job) {
        sd_event_source_disable_unref(job->confirm_timer);
        config_done(&job->trial);
        json_decref(job->steps);
        free(job->failure);
}
