/* SPDX-License-Identifier: MIT */

/* apply, reload, confirm and rollback: each starts a job in the daemon and waits for its end. */

#include "base/clock.h"
#include "base/log.h"
#include "rdmactl/cli/daemon.h"
#include "rdmactl/cli/output.h"
#include "rdmactl/cli/preview.h"
#include "rdmactl/cli/steps.h"

static int wait_for_job(Daemon *daemon, const json_t *id, json_t **ret, Error *error) {
        for (;;) {
                json_t *outcome;
                size_t i;
                int r;

                json_array_foreach(daemon->jobs, i, outcome)
                        if (json_equal(json_object_get(outcome, "job"), id)) {
                                *ret = json_incref(outcome);
                                return 0;
                        }
                if (daemon->vanished)
                        return error_set(
                                error, -ESRCH,
                                "rdmad stopped meanwhile. Unless it had committed, it goes back when it starts again; see rdmactl status");

                json_array_clear(daemon->jobs);
                daemon->changed = false;
                r = daemon_wait(daemon, USEC_INFINITY, error);
                if (r < 0)
                        return r;
        }
}

static void fill_nulls(json_t *outcome) {
        json_t *step;
        size_t i;

        json_object_del(outcome, "job");
        json_fill_nulls(outcome, (const char *[]){ "message", "confirm", "reason", NULL });
        json_array_foreach(json_object_get(outcome, "steps"), i, step)
                json_fill_nulls(step, (const char *[]){ "from", "reason", NULL });
}

static void print_outcome(const Args *args, const json_t *outcome) {
        const json_t *seconds = json_object_get(outcome, "confirm");
        bool changed = json_get_flag(outcome, "changed");

        print_steps(args->arena, outcome);
        if (!json_get_flag(outcome, "ok")) {
                log_error("%s failed: %s", args->verb->name, json_get_text(outcome, "message"));
                log_error("%s", json_get_flag(outcome, "undone")
                                        ? "the node has gone back to its previous configuration"
                                        : "the rest is in force; see rdmactl status");
                return;
        }

        if (!changed && !streq(args->verb->name, "confirm"))
                print_line("Nothing to change.");
        print_state("The node", json_get_text(outcome, "state"), json_get_text(outcome, "reason"));
        if (json_is_integer(seconds))
                print_line("This is undone in %lld s, unless you run: rdmactl confirm",
                           json_integer_value(seconds));
}

/* The daemon has found no reason to refuse, but the cards' firmware may still give one. */
static int print_dry_run(const Args *args, Error *error) {
        _cleanup_(view_done) View view = {};
        int r;

        r = preview_load(&view, args, CONFIG_FILE, error);
        if (r >= 0)
                r = plan_check(view.plan, args_flag(args, "force"), error);
        if (r < 0)
                return r;

        _cleanup_json_ json_t *json = preview_to_json(view.plan);
        json_put(json, "ok", json_true());
        json_put(json, "dry_run", json_true());
        if (args->json)
                print_json(TAKE_PTR(json));
        else {
                print_steps(args->arena, json);
                print_line("%s", view.plan->n_steps == 0
                                         ? "Nothing to change."
                                         : "apply would go ahead. Nothing has been changed.");
        }
        return EXIT_SUCCESS;
}

static int run_job(const Args *args, const char *method, Error *error) {
        _cleanup_json_ json_t *options = json_object(), *id = NULL, *outcome = NULL;
        _cleanup_(daemon_done) Daemon daemon = {};
        uint64_t seconds = 0;
        int r;

        r = args_seconds(args, "confirm", &seconds, error);
        if (r < 0)
                return r;
        if (args_flag(args, "confirm") && seconds == 0)
                return usage_error(error, "--confirm needs at least one second");

        if (seconds > 0)
                json_put(options, "confirm", json_integer((json_int_t) seconds));
        if (args_flag(args, "force"))
                json_put(options, "force", json_true());
        if (args_flag(args, "dry-run"))
                json_put(options, "dry_run", json_true());

        r = daemon_connect(&daemon, error);
        if (r >= 0)
                r = daemon_call(&daemon, method, options, &id, error);
        if (r < 0)
                return r;
        if (args_flag(args, "dry-run"))
                return print_dry_run(args, error);

        r = wait_for_job(&daemon, id, &outcome, error);
        if (r < 0)
                return r;
        if (json_get_flag(outcome, "refused"))
                return error_set(error, -EINVAL, "%s", json_get_text(outcome, "message"));

        fill_nulls(outcome);
        if (args->json)
                print_json(json_incref(outcome));
        else
                print_outcome(args, outcome);
        return json_get_flag(outcome, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int apply_run(const Args *args, Error *error) {
        return run_job(args, "Apply", error);
}

static int reload_run(const Args *args, Error *error) {
        return run_job(args, "Reload", error);
}

static int confirm_run(const Args *args, Error *error) {
        return run_job(args, "Confirm", error);
}

static int rollback_run(const Args *args, Error *error) {
        return run_job(args, "Rollback", error);
}

#define FORCE_OPTION \
        { "force", NULL, "Go ahead even where that disturbs users of a port, or what others have set up" }

DEFINE_VERB(apply) = {
        .name = "apply",
        .group = GROUP_CHANGE,
        .summary = "Make the node match its configuration, wholly or not at all",
        .description =
                "Has the daemon read " CONFIG_FILE " and make the node match it. If a step fails, the node\n"
                "goes back to its previous configuration. A step that has to wait, as for a NIC that is not\n"
                "there yet, is no failure. It needs root.",
        .options = OPTIONS({ "confirm", "SECONDS",
                             "Go back after this time, unless `rdmactl confirm` is run" },
                           { "dry-run", NULL, "Show the steps and exit as apply would, but change nothing" },
                           FORCE_OPTION),
        .run = apply_run,
};

DEFINE_VERB(reload) = {
        .name = "reload",
        .group = GROUP_CHANGE,
        .summary = "Apply the configuration, as `systemctl reload rdmad` does",
        .description =
                "As apply, but it waits for its turn behind another apply, and a file that is missing or has\n"
                "no row for this node removes nothing. It needs root.",
        .run = reload_run,
};

DEFINE_VERB(confirm) = {
        .name = "confirm",
        .group = GROUP_CHANGE,
        .summary = "Keep what `apply --confirm` has done",
        .description =
                "Commits the apply that awaits confirmation, and then writes its firmware. It needs root.",
        .run = confirm_run,
};

DEFINE_VERB(rollback) = {
        .name = "rollback",
        .group = GROUP_CHANGE,
        .summary = "Go back to the previous configuration",
        .description =
                "Undoes the apply that awaits confirmation, or else goes back to the configuration before the\n"
                "present one. The file in /etc stays as it is, and is passed over until it is changed or applied\n"
                "again. Firmware is not put back. It needs root.",
        .options = OPTIONS(FORCE_OPTION),
        .run = rollback_run,
};
