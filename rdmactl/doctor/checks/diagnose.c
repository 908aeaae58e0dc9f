/* SPDX-License-Identifier: MIT */

#include "rdmactl/doctor/checks/check.h"

extern const Check *const __start_rdmactl_checks[], *const __stop_rdmactl_checks[];

static const Check *next_check(unsigned after) {
        const Check *next = NULL;

        for (const Check *const *check = __start_rdmactl_checks; check < __stop_rdmactl_checks; check++)
                if ((*check)->rank > after && (!next || (*check)->rank < next->rank))
                        next = *check;
        return next;
}

static void report_setting(CheckContext *c, const Setting *setting) {
        const Step *step = plan_find_step(c->view->plan, setting->kind, setting->target);
        bool forced = step && step->users.n > 0;

        FOUND(c, .severity = SEVERITY_WARNING,
              .summary = TEXT(c, "%s of %s is %s, not %s", setting->title, setting->target,
                              setting->reading.value, setting->value),
              .evidence = step && step->reason
                                  ? step->reason
                                  : "the configuration asks for that, and peers that follow it differ",
              .remedy = setting->only_checked ? REMEDY_MANUAL : REMEDY_APPLY,
              .fix = setting->only_checked ? "rdmad does not manage it; change it in the tool that does"
                     : forced ? TEXT(c, "this disturbs %s", strings_join(c->arena, &step->users, ", "))
                              : NULL,
              .command = setting->only_checked ? NULL
                         : forced              ? APPLY_COMMAND " --force"
                                               : APPLY_COMMAND);
}

/* Reports the settings that name this check and differ from the file, disturbing ones first. */
static void examine_settings(CheckContext *c) {
        for (int harmless = false; harmless <= true; harmless++)
                FOREACH(setting, c->view->plan->settings, c->view->plan->n_settings)
                        if (streq(setting->finding, c->id) && setting_differs(setting) &&
                            (setting->kind->disturbs == DISTURBS_NOTHING) == harmless)
                                report_setting(c, setting);
}

/* The worst come first, and equals keep their order. */
static void sort_findings(Diagnosis *diagnosis, Arena *arena) {
        Finding *sorted = NULL;
        size_t n = 0;

        for (int severity = SEVERITY_ERROR; severity >= SEVERITY_INFO; severity--)
                FOREACH(finding, diagnosis->findings, diagnosis->n_findings)
                        if ((int) finding->severity == severity)
                                *ARENA_APPEND(arena, sorted, n) = *finding;
        diagnosis->findings = sorted;
}

Diagnosis diagnose(const View *view, const Evidence *evidence, const Profiles *profiles, Arena *arena) {
        Diagnosis diagnosis = {};
        CheckContext c = {
                .view = view,
                .spec = view->spec,
                .host = view->host,
                .evidence = evidence,
                .profiles = *profiles,
                .ports = checked_ports_find(view, arena),
                .arena = arena,
                .diagnosis = &diagnosis,
                .said.arena = arena,
        };

        for (const Check *check = next_check(0); check; check = next_check(check->rank)) {
                c.id = check->id;
                strings_add(arena, &diagnosis.ids, check->id);
                if (((check->needs & CHECK_NEEDS_DEVICES) && !have_devices(&c)) ||
                    ((check->needs & CHECK_NEEDS_EVIDENCE) && !have_evidence(&c)))
                        continue;

                examine_settings(&c);
                check->run(&c);
        }

        sort_findings(&diagnosis, arena);
        return diagnosis;
}
