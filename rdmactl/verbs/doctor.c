/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "rdmactl/cli/output.h"
#include "rdmactl/fabric/findings.h"

#define INDENT "         "

static json_t *finding_to_json(const Finding *finding) {
        return JSON_OF({ "id", json_text(finding->id) },
                       { "severity", json_word(&severity_words, finding->severity) },
                       { "summary", json_text(finding->summary) },
                       { "evidence", json_text(finding->evidence) }, { "fix", json_text(finding->fix) },
                       { "command", json_text(finding->command) },
                       { "remedy", json_word(&remedy_words, finding->remedy) },
                       { "profile", json_text(finding->profile) });
}

static json_t *diagnosis_to_json(const Diagnosis *diagnosis) {
        json_t *findings = json_array(), *skipped = json_array();

        FOREACH(finding, diagnosis->findings, diagnosis->n_findings)
                json_push(findings, finding_to_json(finding));
        FOREACH(each, diagnosis->skipped, diagnosis->n_skipped)
                json_push(skipped,
                          json_pack("{soso}", "id", json_text(each->id), "reason", json_text(each->reason)));

        return json_pack("{sososo}", "findings", findings, "skipped", skipped, "checks",
                         json_strings(&diagnosis->ids));
}

/* A command gets a line of its own, to be pasted. */
static void print_fix(const Finding *finding) {
        static const char *const labels[] = {
                [REMEDY_COMMAND] = "fix",         [REMEDY_APPLY] = "fix (apply)",
                [REMEDY_REBOOT] = "fix (reboot)", [REMEDY_SOURCE] = "fix (source edit)",
                [REMEDY_MANUAL] = "fix",          [REMEDY_UNFIT] = "no fix",
        };

        if (!finding->fix)
                return;
        if (!finding->command || streq(finding->fix, finding->command)) {
                print_line(INDENT "%s: %s", labels[finding->remedy], finding->fix);
                return;
        }

        int words = (int) (strlen(finding->fix) - strlen(finding->command) - strlen(" "));
        print_line(INDENT "%s: %.*s", labels[finding->remedy], words, finding->fix);
        print_line(INDENT "     %s", finding->command);
}

static void print_finding(const Finding *finding) {
        static const Colour colours[] = { COLOUR_DIM, COLOUR_WARN, COLOUR_BAD };
        const char *severity = word_of(&severity_words, finding->severity);

        print_coloured(colours[finding->severity], severity);
        print_line("%*s%s  %s", (int) (strlen(INDENT) - strlen(severity)), "", finding->id,
                   finding->summary);
        if (finding->evidence)
                print_line(INDENT "%s", finding->evidence);
        print_fix(finding);
        putchar('\n');
}

/* Checks that were skipped for one reason share a line. */
static void print_skipped(const Diagnosis *diagnosis, Arena *arena) {
        Strings reasons = {};

        FOREACH(each, diagnosis->skipped, diagnosis->n_skipped)
                strings_add(arena, &reasons, each->reason);
        if (reasons.n == 0)
                return;

        puts("Not checked, or not in full:");
        FOREACH(reason, reasons.items, reasons.n) {
                Strings ids = {};

                FOREACH(each, diagnosis->skipped, diagnosis->n_skipped)
                        if (streq(each->reason, *reason))
                                strings_add(arena, &ids, each->id);
                print_line("  %s: %s", strings_join(arena, &ids, ", "), *reason);
        }
        putchar('\n');
}

static size_t count_findings(const Diagnosis *diagnosis, Severity severity) {
        return SUM(size_t, finding, diagnosis->findings, diagnosis->n_findings,
                   finding->severity == severity);
}

static void print_diagnosis(const Diagnosis *diagnosis, Arena *arena) {
        size_t errors = count_findings(diagnosis, SEVERITY_ERROR);
        size_t warnings = count_findings(diagnosis, SEVERITY_WARNING);

        FOREACH(finding, diagnosis->findings, diagnosis->n_findings)
                print_finding(finding);
        print_skipped(diagnosis, arena);

        if (errors + warnings == 0)
                puts("No errors or warnings.");
        else
                printf("%zu error%s, %zu warning%s.\n", errors, plural(errors), warnings, plural(warnings));
}

static int doctor_run(const Args *args, Error *error) {
        _cleanup_(view_done) View view = {};
        DoctorOptions options;
        Diagnosis diagnosis;
        int r;

        if (args->from && args_flag(args, "peers"))
                return usage_error(error,
                                   "a snapshot cannot send anything, so --peers does not go with --from");

        r = doctor_options_parse(args, &options, error);
        if (r >= 0)
                r = doctor_view_load(&view, args, error);
        if (r >= 0)
                r = doctor_examine(&view, args, &options, &diagnosis, error);
        if (r < 0)
                return r;

        if (args_flag(args, "peers"))
                diagnose_peers(&view, args->arena, &diagnosis);

        if (args->json)
                print_json(diagnosis_to_json(&diagnosis));
        else
                print_diagnosis(&diagnosis, args->arena);
        return count_findings(&diagnosis, SEVERITY_ERROR) > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

DEFINE_VERB(doctor) = {
        .name = "doctor",
        .group = GROUP_DIAGNOSE,
        .summary = "Find what is wrong: the cause, the evidence and the fix",
        .description =
                "Examines this node, and tries each device as you. It needs no daemon, configuration or root, and\n"
                "changes nothing. Run it as the job's user, or name the job. It fails if it finds an error.\n"
                "Profiles: erpc, krcore, linefs, lite, nccl, redn, spdk, ucx, and those in /etc/rdmad/profiles.\n"
                "Without --profile it checks those that the configuration names.",
        .options = OPTIONS(DOCTOR_PROFILE_OPTION, DOCTOR_TARGET_OPTIONS,
                           { "peers", NULL, "Also probe the other nodes, and compare them with this one" }),
        .reads_node = true,
        .run = doctor_run,
};
