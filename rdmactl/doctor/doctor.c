/* SPDX-License-Identifier: MIT */

#include <fnmatch.h>

#include "base/ascii.h"
#include "rdmactl/cli/recorded.h"
#include "rdmactl/doctor/checks/check.h"
#include "rdmactl/doctor/collect/collect.h"

#define REGISTER_SIZE_MAX (UINT64_C(1) << 50)

DEFINE_WORDS(severity_words, "info", "warning", "error");
DEFINE_WORDS(remedy_words, NULL, "command", "apply", "reboot", "source", "manual", "unfit");

static int parse_unit(const Args *args, const char **ret, Error *error) {
        const char *unit = args_text(args, "unit");

        if (!unit)
                return 0;
        if (!consists_of(unit, ALPHANUMERICS ":_.@-\\") || unit[0] == '.' || unit[0] == '-')
                return usage_error(error, "--unit takes the name of a unit, such as slurmd, not \"%s\"",
                                   unit);

        bool typed = endswith(unit, ".service") || endswith(unit, ".scope") || endswith(unit, ".slice");
        *ret = typed ? unit : arena_printf(args->arena, "%s.service", unit);
        return 0;
}

int doctor_options_parse(const Args *args, DoctorOptions *ret, Error *error) {
        const char *pid = args_text(args, "pid"), *size = args_text(args, "register");
        DoctorOptions options = { .profiles = args_list(args, "profile") };
        uint64_t number = 0;
        int r;

        if (args_flag(args, "profile") && options.profiles.n == 0)
                return usage_error(error, "--profile names no profile");
        if (pid && args_flag(args, "unit"))
                return usage_error(error, "give --pid or --unit, not both");
        if (pid && (parse_unsigned(pid, INT32_MAX, &number) < 0 || number == 0))
                return usage_error(error, "--pid takes the number of a process, not \"%s\"", pid);
        if (size && (parse_size(size, &options.register_size) < 0 || options.register_size == 0 ||
                     options.register_size > REGISTER_SIZE_MAX))
                return usage_error(error,
                                   "--register takes a size such as 512M or 20G, up to %s, not \"%s\"",
                                   SIZE_TEXT(REGISTER_SIZE_MAX), size);

        r = parse_unit(args, &options.unit, error);
        if (r < 0)
                return r;

        options.pid = (int32_t) number;
        *ret = options;
        return 0;
}

int doctor_view_load(View *view, const Args *args, Error *error) {
        ViewOptions options = {
                .flags = OBSERVE_DCB | OBSERVE_FIRMWARE | OBSERVE_PKEYS | OBSERVE_LIMITS | OBSERVE_USERS |
                         OBSERVE_ALL_LINKS,
                .lenient = !args->from,
                .preference = ONLY_RECORDED,
        };

        return view_load(view, args, &options, error);
}

/* A process can be examined, and memory registered, only while the snapshot is taken. */
static int check_recorded(const Evidence *e, const DoctorOptions *options, Error *error) {
        const char *lacking = NULL;

        if (options->pid > 0 && options->pid != e->target_pid)
                lacking = "--pid";
        if (options->unit && !streq(options->unit, e->target_unit))
                lacking = "--unit";
        if (options->register_size > 0 &&
            (e->n_registrations == 0 || e->registrations[0].wanted != (int64_t) options->register_size))
                lacking = "--register";

        return lacking ? error_set(error, -ENODATA,
                                   "the snapshot was not taken with this %s; give it to rdmactl snapshot",
                                   lacking)
                       : 0;
}

static int gather(Collector *c, const Args *args, const DoctorOptions *options, Error *error) {
        int r;

        if (!args->from)
                return evidence_collect(c, options, error);

        _cleanup_json_ json_t *json = recorded_evidence(c->view->host);
        r = evidence_from_json(json, c->arena, c->evidence, error);
        if (r < 0)
                return error_set(error, r, "%s: evidence: %s", args->from, error->message);

        if (args->config)
                c->evidence->configuration_error = c->view->spec->why_no_self;
        if (args->config || !c->evidence->collected)
                collect_from_view(c);
        return check_recorded(c->evidence, options, error);
}

int doctor_examine(const View *view, const Args *args, const DoctorOptions *options, Diagnosis *ret,
                   Error *error) {
        const Strings *names = options->profiles.n > 0 ? &options->profiles : &view->spec->profiles;
        Profiles profiles;
        Evidence evidence;
        int r;

        r = profiles_load(names, args->arena, &profiles, error);
        if (r >= 0)
                r = gather(&(Collector){ args->arena, view, &profiles, &evidence }, args, options, error);
        if (r < 0)
                return r;

        *ret = diagnose(view, &evidence, &profiles, args->arena);
        return 0;
}

int doctor_record(const View *view, const Args *args, const DoctorOptions *options, json_t **ret,
                  Error *error) {
        Profiles profiles;
        Evidence evidence;
        int r;

        r = profiles_load(&options->profiles, args->arena, &profiles, error);
        if (r < 0)
                return r;

        profiles_add_installed(&profiles, args->arena);
        r = gather(&(Collector){ args->arena, view, &profiles, &evidence }, args, options, error);
        if (r < 0)
                return r;

        *ret = evidence_to_json(&evidence);
        json_put(*ret, "configuration", settings_to_json(view->spec));
        return 0;
}

static bool id_matches(const char *pattern, const char *id) {
        return fnmatch(pattern, id, 0) == 0;
}

const Finding *diagnosis_find(const Diagnosis *diagnosis, const char *id) {
        FOREACH(finding, diagnosis->findings, diagnosis->n_findings)
                if (finding->severity > SEVERITY_INFO && id_matches(id, finding->id))
                        return finding;
        return NULL;
}

const char *diagnosis_why_skipped(const Diagnosis *diagnosis, const char *id) {
        FOREACH(skipped, diagnosis->skipped, diagnosis->n_skipped)
                if (id_matches(id, skipped->id))
                        return skipped->reason;
        return NULL;
}

CheckOutcome diagnosis_outcome(const Diagnosis *diagnosis, const char *id) {
        if (diagnosis_find(diagnosis, id))
                return CHECK_FOUND;
        if (diagnosis_why_skipped(diagnosis, id))
                return CHECK_NOT_MADE;

        FOREACH(known, diagnosis->ids.items, diagnosis->ids.n)
                if (id_matches(id, *known))
                        return CHECK_CLEAN;
        return CHECK_NOT_MADE;
}
