/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <malloc.h>

#include "apply/helper-units.h"
#include "base/log.h"
#include "base/timer.h"
#include "bus/bus.h"
#include "host/mstconfig.h"
#include "host/observe.h"
#include "manager.h"
#include "publish/publish.h"

/* From the clock, so that a client that outlives the daemon never takes another job for its own. */
static uint64_t job_next_id(Job *job) {
        return job->latest_id = MAX(job->latest_id + 1, now());
}

static void job_open(Job *job) {
        job->id = TAKE(job->queued_id, 0) ?: job_next_id(job);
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

static json_t *outcome_new(const Manager *m, const char *failure) {
        json_t *outcome = json_pack("{sbsbsbsbs[]s[]}", "ok", !failure, "refused", false, "undone", false,
                                    "changed", false, "warnings", "steps");

        json_put(outcome, "message", json_text(failure));
        json_put(outcome, "state", json_text(word_of(&state_words, (int) m->report->verdict.state)));
        json_put(outcome, "reason", json_text(m->report->verdict.reason));
        return outcome;
}

static void start_queued_reload(Manager *m) {
        Error error;

        if (m->job.queued_id == 0 || job_reload(m, &(JobOptions){}, &error) >= 0)
                return;

        _cleanup_json_ json_t *outcome = outcome_new(m, error.message);
        json_put(outcome, "refused", json_true());
        bus_announce_job(m, TAKE(m->job.queued_id, 0), outcome);
}

static void job_report(Manager *m, bool undone) {
        const Plan *plan = m->engine->plan;
        Job *job = &m->job;

        helper_units_sync(m->bus, m->engine->goal.spec);
        publish(m);

        _cleanup_json_ json_t *outcome = outcome_new(m, job->failure);
        json_put(outcome, "undone", json_boolean(undone));
        json_put(outcome, "changed", json_boolean(json_array_size(job->steps) > 0));
        json_put(outcome, "confirm",
                 json_number_or_null(job->state == JOB_AWAITING, job->options.confirm_seconds));
        json_put(outcome, "warnings", json_strings(&plan->warnings));

        FOREACH(step, plan->steps, job->failure ? 0 : plan->n_steps)
                if (step->hold == HOLD_WAITING)
                        json_push(job->steps, step_to_json(step));
        json_put(outcome, "steps", json_incref(job->steps));

        bus_announce_job(m, job->id, outcome);
        start_queued_reload(m);
}

static void job_finish(Manager *m) {
        bool undone = TAKE(m->job.state, JOB_IDLE) == JOB_UNDOING;

        engine_set_phase(m->engine, manager_resting_phase(m));
        job_report(m, undone);
        malloc_trim(0);
}

static void job_undo(Manager *m, const char *why, bool force) {
        _cleanup_free_ char *skipped = config_select_explain_skip(why);
        Job *job = &m->job;

        log_warning("Going back to the previous configuration: %s", why);
        if (!job->options.is_rollback)
                manager_set_skipped(m, copy_is(&job->trial.copy, &m->config.copy.edition) ? NULL : skipped);

        timer_disarm(job->confirm_timer);
        job->state = JOB_UNDOING;
        json_array_clear(job->steps);
        manager_pursue(m, &m->config, force, PHASE_UNDO);
        config_done(&job->trial);
}

static void job_commit(Manager *m) {
        _cleanup_free_ char *skipped = NULL;
        Job *job = &m->job;
        Error error;

        if (config_select_record(job->options.is_rollback ? EVENT_ROLLBACK : EVENT_COMMIT, &job->trial,
                                 &error) < 0) {
                job_fail(job, error.message);
                job_undo(m, error.message, job->options.force);
                return;
        }

        timer_disarm(job->confirm_timer);
        SWAP(m->config, job->trial);
        config_done(&job->trial);

        /* /etc still has what was rolled back, unless this was the rollback of a rollback. */
        if (job->options.is_rollback && !config_select_etc_has(m->engine->host, &m->config))
                skipped = config_select_explain_skip(cause_explain(SKIP_ROLLED_BACK));
        manager_set_skipped(m, skipped);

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
        Error error;

        if (job->state == JOB_AWAITING)
                return;
        if (failure)
                job_fail(job, failure);

        if (job->state == JOB_UNDOING && config_select_record(EVENT_UNDONE, &m->config, &error) < 0)
                log_warning("%s", error.message);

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

/* A boot would do the harm that is refused now, since it comes before the routes and the rest that the guard
 * looks for. Jobs end with the reboot, so a change may be staged that way. */
static int assess(Manager *m, Config *config, const JobOptions *options, Error *error) {
        unsigned harms = 0;
        Error problem;
        int r;

        r = engine_assess(m->engine, config->spec, options->force, &harms, error);
        if (r < 0 && (harms & ~(unsigned) HARMS_PASSING) && !options->dry_run &&
            config_select_record(EVENT_REFUSE, config, &problem) < 0)
                error_format(error, r, "%s. The next boot will not know of this refusal: %s", error->message,
                             problem.message);
        return r;
}

/* Takes over `config` if it begins the job. */
static int job_try(Manager *m, Config *config, const JobOptions *options, Error *error) {
        bool passive = options->is_reload && !spec_is_active(config->spec);
        Job *job = &m->job;
        int r;

        r = passive ? 0 : assess(m, config, options, error);
        if (r < 0)
                return r;

        config->copy.forced = config->copy.forced || (options->force && !options->is_rollback);
        config->of_old = m->config.of_old && copy_is(&config->copy, &m->config.copy.edition);
        if (options->dry_run)
                return config_select_check_room(EVENT_TRY, config, error) < 0 ? -EIO : 0;
        if (config_select_record(EVENT_TRY, config, error) < 0)
                return -EIO;

        job_open(job);
        job->state = JOB_TRYING;
        job->options = *options;
        SWAP(job->trial, *config);
        log_info("Applying configuration %s.", config_digest(&job->trial).text);

        mstconfig_forget();
        manager_pursue(m, &job->trial, options->force, passive ? PHASE_PASSIVE : PHASE_TRIAL);
        return 0;
}

static int job_prepare(const Job *job, Host **ret, Error *error) {
        return check_idle(job, error) ?: host_observe_identity(ret, error) < 0 ? -EIO : 0;
}

int job_apply(Manager *m, const JobOptions *options, Error *error) {
        _cleanup_(config_done) Config config = {};
        _cleanup_(host_freep) Host *host = NULL;
        int r;

        r = job_prepare(&m->job, &host, error);
        if (r < 0)
                return r;

        r = config_select_load_etc(host, &config, error);
        if (r >= 0)
                return job_try(m, &config, options, error);
        if (r != -EINVAL)
                return -EIO;

        if (!options->dry_run) {
                _cleanup_free_ char *skipped = config_select_explain_skip(error->message);

                manager_set_skipped(m, skipped);
                publish(m);
        }
        return r;
}

int job_reload(Manager *m, const JobOptions *options, Error *error) {
        Job *job = &m->job;
        int r;

        /* It does not wait for a confirmation: after a timeout, it would put the same file in force for
         * good. */
        if (job->state != JOB_IDLE && job->state != JOB_AWAITING) {
                job->queued_id = job->queued_id ?: job_next_id(job);
                return 0;
        }

        r = job_apply(m, &(JobOptions){ .is_reload = true }, error);
        if (r < 0)
                log_warning("Not reloading: %s", error->message);
        return r;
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
        _cleanup_(config_done) Config config = {};
        _cleanup_(host_freep) Host *host = NULL;
        int r;

        if (m->job.state == JOB_AWAITING) {
                job_open(&m->job);
                job_undo(m, "it was rolled back", m->job.options.force || options->force);
                return 0;
        }

        r = job_prepare(&m->job, &host, error);
        if (r < 0)
                return r;

        r = config_select_load_earlier(host, &config, error);
        if (r < 0)
                return r == -ENOENT ? error_set(error, -ESRCH, "there is no earlier configuration") : -EIO;

        return job_try(
                m, &config,
                &(JobOptions){ .force = options->force || m->config.copy.forced, .is_rollback = true },
                error);
}

void job_resume_undo(Manager *m, bool force) {
        job_open(&m->job);
        m->job.state = JOB_UNDOING;
        manager_pursue(m, &m->config, force, PHASE_UNDO);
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
