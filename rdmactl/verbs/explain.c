/* SPDX-License-Identifier: MIT */

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "rdmactl/cli/output.h"
#include "rdmactl/explain/render.h"

/* Runs doctor on the node once for each profile that an error calls for. */
typedef struct Examiner {
        const Args *args;
        DoctorOptions options;
        View view;
        Map diagnoses;
} Examiner;

static int scan_file(LogScan *scan, const char *path, bool one_of_several, Error *error) {
        bool piped = streq(path, "-");
        _cleanup_close_ int fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
        const char *name = piped ? "standard input" : path;
        int r;

        r = fd < 0 ? negative_errno() : log_scan_fd(scan, fd, one_of_several ? name : NULL);
        if (r == -EMEDIUMTYPE)
                return error_set(error, r, "%s is compressed; unpack it into rdmactl explain, as with zcat",
                                 name);
        return r < 0 ? error_set(error, r, "cannot read %s: %m", name) : 0;
}

/* A mistyped path must not pass for a message in which nothing is wrong. */
static bool is_path(const char *operand) {
        if (streq(operand, "-") || access(operand, F_OK) == 0)
                return true;
        if (strchr(operand, '\n'))
                return false;

        bool spaced = strchr(operand, ' ');
        return (!spaced && strchr(operand, '/')) || endswith(operand, ".log") || endswith(operand, ".txt") ||
               endswith(operand, ".out");
}

static int scan_message(const Args *args, LogScan *scan, Sightings *ret, Error *error) {
        Strings words = { (const char **) args->operands, args->n_operands };
        const char *message = strings_join(args->arena, &words, " ");

        log_scan_text(scan, message);
        *ret = log_scan_finish(scan);
        if (ret->n_errors == 0 && !strpbrk(message, " \n"))
                return error_set(error, -ENOENT, "\"%s\" is neither a file nor an error that explain knows",
                                 message);
        return 0;
}

static int scan_input(const Args *args, Sightings *ret, Error *error) {
        LogScan *scan = log_scan_new(args->arena);
        Strings paths = { (const char **) args->operands, args->n_operands };

        if (paths.n > 0 && !is_path(paths.items[0]))
                return scan_message(args, scan, ret, error);
        if (paths.n == 0)
                paths = strings_split(args->arena, "-", "");

        if (strings_contain(&paths, "-") && streq(args->from, "-"))
                return usage_error(error, "the log and the snapshot cannot both come from standard input");
        if (strings_contain(&paths, "-") && isatty(STDIN_FILENO))
                fputs("Paste the log, then press Ctrl-D.\n", stderr);

        FOREACH(path, paths.items, paths.n) {
                int r = scan_file(scan, *path, paths.n > 1, error);

                if (r < 0)
                        return r;
        }
        *ret = log_scan_finish(scan);
        return 0;
}

/* One program's needs must not confirm the causes of another's error, so each profile is tried alone. */
static int examine(Examiner *examiner, const char *profile, const Diagnosis **ret, Error *error) {
        Arena *arena = examiner->args->arena;
        DoctorOptions options = examiner->options;
        int r;

        if (options.profiles.n > 0 || !profile)
                profile = "";
        else
                strings_add(arena, &options.profiles, profile);

        Diagnosis *diagnosis = map_get(&examiner->diagnoses, profile);
        if (!diagnosis) {
                diagnosis = ARENA_NEW(arena, Diagnosis);
                r = doctor_examine(&examiner->view, examiner->args, &options, diagnosis, error);
                if (r < 0)
                        return r;
                map_add(&examiner->diagnoses, profile, diagnosis);
        }

        *ret = diagnosis;
        return 0;
}

static int explain_all(Examiner *examiner, const Sightings *found, Explanation *explanations, Error *error) {
        for (size_t i = 0; i < found->n_errors; i++) {
                const Sighting *sighting = &found->errors[i];
                const Diagnosis *diagnosis = NULL;
                int r = examiner->view.host ? examine(examiner, sighting->symptom.profile, &diagnosis, error)
                                            : 0;

                if (r < 0)
                        return r;
                explanations[i] = judge(sighting, examiner->view.host, diagnosis, examiner->args->arena);
        }
        return 0;
}

static json_t *result_to_json(const Sightings *found, const Explanation *explanations, const Host *host) {
        return JSON_OF(
                { "errors", JSON_LIST(each, explanations, found->n_errors, explanation_to_json(each)) },
                { "echoes", JSON_LIST(echo, found->echoes, found->n_echoes, sighting_to_json(echo)) },
                { "lines", json_integer((json_int_t) found->n_lines) },
                { "tested_on", json_text(host ? host->hostname : NULL) });
}

static void result_print(const Args *args, const Sightings *found, const Explanation *explanations,
                         const Host *host) {
        if (found->n_errors == 0) {
                print_line("No known RDMA error in %" PRIu64 " line%s.", found->n_lines,
                           plural(found->n_lines));
                return;
        }

        explanation_print(explanations, found->n_errors + found->n_echoes > 1 ? "First error" : "Error",
                          args->arena);
        FOREACH(explanation, explanations + 1, found->n_errors - 1) {
                putchar('\n');
                explanation_print(explanation, "Also", args->arena);
        }
        echoes_print(found->echoes, found->n_echoes, args->arena);

        if (host) {
                putchar('\n');
                print_line("The causes were tested on %s%s.", args->from ? "a snapshot of " : "",
                           host->hostname);
        }
}

static void examiner_done(Examiner *examiner) {
        view_done(&examiner->view);
}

static int explain_run(const Args *args, Error *error) {
        _cleanup_(examiner_done) Examiner examiner = { .args = args, .diagnoses = { .arena = args->arena } };
        bool offline = args_flag(args, "offline");
        Sightings found = {};
        int r;

        r = doctor_options_parse(args, &examiner.options, error);
        if (r < 0)
                return r;
        if (offline && (args->from || args->config || examiner.options.pid > 0 || examiner.options.unit ||
                        examiner.options.register_size > 0 || examiner.options.profiles.n > 0))
                return usage_error(error,
                                   "--offline looks at no node, so it takes no option that is about one");

        r = scan_input(args, &found, error);
        if (r >= 0 && !offline && (found.n_errors > 0 || args->from))
                r = doctor_view_load(&examiner.view, args, error);
        if (r < 0)
                return r;

        Explanation *explanations = arena_alloc(args->arena, (found.n_errors + 1) * sizeof(Explanation));
        r = explain_all(&examiner, &found, explanations, error);
        if (r < 0)
                return r;

        if (args->json)
                print_json(result_to_json(&found, explanations, examiner.view.host));
        else
                result_print(args, &found, explanations, examiner.view.host);
        return found.n_errors > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

DEFINE_VERB(explain) = {
        .name = "explain",
        .group = GROUP_DIAGNOSE,
        .operands = "[FILE]",
        .summary = "Decode an error message, a log or a CQE dump, and test its causes",
        .description =
                "Reads one or more files, a message in their place, or standard input. It finds the first real\n"
                "error, says what it means, ranks the causes, and tests each on this node as doctor does.\n"
                "The exit status is 1 if it found an error.",
        .options = OPTIONS(DOCTOR_PROFILE_OPTION, DOCTOR_TARGET_OPTIONS,
                           { "offline", NULL, "Test nothing: the log is from another machine" }),
        .max_operands = UINT_MAX,
        .reads_node = true,
        .run = explain_run,
};
