/* SPDX-License-Identifier: MIT */

#include "tests/unit/planner/daemon.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "config/config.h"
#include "tests/support/wrap.h"
#include "tests/unit/planner/kernel.h"

#define OBSERVATIONS_MAX 200U
#define PATIENCE (10 * USEC_PER_SEC)

WRAPPER(batch_start);
WRAPPER(file_read);
WRAPPER(file_remove);
WRAPPER(file_replace);
WRAPPER(log_write);

static Daemon self;

static int on_batch_over(sd_event_source *source, void *userdata) {
        Batch *batch = userdata;

        batch->done(batch->userdata);
        return 0;
}

/* What a child did to the simulated node would be lost with it. */
int wrap_batch_start(Batch *batch, const Host *host, sd_event *event, void (*done)(void *userdata),
                     void *userdata) {
        batch_run(batch, host);
        batch->done = done;
        batch->userdata = userdata;
        return sd_event_add_defer(event, &batch->child, on_batch_over, batch);
}

int wrap_file_read(const char *path, size_t max, char **ret, size_t *ret_size) {
        const char *text = named_value_find(self.files, self.n_files, path);

        if (!text)
                return -ENOENT;

        *ret = xstrdup(text);
        if (ret_size)
                *ret_size = strlen(text);
        return 0;
}

int wrap_file_remove(const char *path) {
        REMOVE_IF(file, self.files, self.n_files, streq(file->name, path));
        return 0;
}

int wrap_file_replace(const char *path, const struct iovec *parts, size_t n_parts) {
        size_t size = 1;

        FOREACH(part, parts, n_parts)
                size += part->iov_len;

        char *text = arena_alloc(self.arena, size), *p = text;
        FOREACH(part, parts, n_parts)
                p = mempcpy(p, part->iov_base, part->iov_len);

        (void) wrap_file_remove(path);
        *ARENA_APPEND(self.arena, self.files, self.n_files) = (NamedValue){ arena_strdup(self.arena, path),
                                                                            text };
        return 0;
}

void wrap_log_write(int level, int code, const char *format, ...) {
        va_list ap;

        va_start(ap, format);
        errno = -code;
        daemon_log(&self, "    %s", arena_vprintf(self.arena, format, ap));
        va_end(ap);
}

void daemon_log(Daemon *d, const char *format, ...) {
        va_list ap;

        va_start(ap, format);
        const char *line = arena_vprintf(d->arena, format, ap);
        va_end(ap);
        *ARENA_APPEND(d->arena, d->log, d->n_log) = line;
}

static void on_observed(void *userdata) {
        ((Daemon *) userdata)->n_observations++;
}

static void on_changed(const Attempt *attempt, const char *value, void *userdata) {
        ((Daemon *) userdata)->n_changes++;
}

static void on_settled(const char *failure, void *userdata) {
        Daemon *d = userdata;

        d->settled = true;
        d->failure = arena_strdup(d->arena, failure);
}

static void make_engine(Daemon *d) {
        static const EngineHooks hooks = { on_observed, on_changed, on_settled };
        Error error;

        engine_free(TAKE_PTR(d->engine));
        (void) engine_new(d->event, &hooks, d, &d->engine, &error);
        (void) must_have(d->engine);
}

Daemon *daemon_start(void) {
        self = (Daemon){ .arena = arena_new() };
        (void) sd_event_new(&self.event);
        make_engine(&self);
        return &self;
}

void daemon_stop(Daemon *d) {
        engine_free(d->engine);
        sd_event_unref(d->event);
        spec_free(d->spec);
        arena_free(d->arena);
        *d = (Daemon){};
}

static const char *settle(Daemon *d) {
        d->settled = false;
        d->n_observations = 0;

        while (!d->settled)
                if (sd_event_run(d->event, PATIENCE) < 0 || d->n_observations > OBSERVATIONS_MAX)
                        return "the engine does not settle";
        return d->failure;
}

static void set_goal(Daemon *d, const Spec *spec, Phase phase) {
        engine_set_goal(d->engine, &(Goal){ spec, { "digest" }, .force = d->force && phase != PHASE_KEEP },
                        phase);
}

static const char *converge(Daemon *d, Phase phase) {
        set_goal(d, d->spec, phase);
        return settle(d);
}

static const char *begin_trial(Daemon *d, const char *text, Spec **ret) {
        _cleanup_(sources_freep) Sources *sources = sources_new_from_text("t.conf", text);
        unsigned harms;
        Error error;

        /* As an operator would, it forces an apply that is refused only for what others have left. */
        int r = config_load(sources, &(Identity){ .name = "n1" }, ret, &error);
        d->force = r >= 0 && engine_assess(d->engine, *ret, false, &harms, &error) == -EBUSY &&
                   harms == HARM_FOREIGN_STATE;
        if (r < 0 || engine_assess(d->engine, *ret, d->force, &harms, &error) < 0)
                return arena_printf(d->arena, "it is refused: %s", error.message);

        set_goal(d, *ret, PHASE_TRIAL);
        return NULL;
}

const char *daemon_apply(Daemon *d, const char *text) {
        _cleanup_(spec_freep) Spec *old = TAKE_PTR(d->spec);

        daemon_log(d, "Applying:\n%s", text);
        const char *failure = begin_trial(d, text, &d->spec) ?: settle(d);
        if (failure)
                return failure;

        engine_set_phase(d->engine, PHASE_COMMIT);
        return settle(d);
}

const char *daemon_try_and_undo(Daemon *d, const char *text) {
        _cleanup_(spec_freep) Spec *trial = NULL;

        daemon_log(d, "Trying:\n%s", text);
        const char *failure = begin_trial(d, text, &trial) ?: settle(d);
        if (failure)
                return failure;

        daemon_log(d, "Going back.");
        return converge(d, PHASE_UNDO);
}

const char *daemon_try_and_crash(Daemon *d, const char *text, unsigned turns) {
        _cleanup_(spec_freep) Spec *trial = NULL;

        daemon_log(d, "Trying:\n%s", text);
        const char *failure = begin_trial(d, text, &trial);
        if (failure)
                return failure;

        for (d->settled = false; turns > 0 && !d->settled; turns--)
                (void) sd_event_run(d->event, PATIENCE);

        daemon_log(d, "Crashing, and going back.");
        make_engine(d);
        return converge(d, PHASE_UNDO);
}

const char *daemon_see_hot_plug(Daemon *d) {
        daemon_log(d, "Plugging %s in again.", nics[NIC_RELOADED].netdev);
        engine_set_phase(d->engine, PHASE_KEEP);
        kernel_replug();
        kernel_send_event();
        return settle(d);
}

const char *daemon_restart(Daemon *d) {
        daemon_log(d, "Restarting.");
        make_engine(d);
        return converge(d, PHASE_KEEP);
}
