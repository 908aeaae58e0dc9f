/* SPDX-License-Identifier: MIT */

/* What keeps the configuration from being in force: the file itself, firmware, and other managers. */

#include "rdmactl/doctor/checks/check.h"

DEFINE_CHECK("config.invalid", 10, 0) {
        if (c->evidence->configuration_error)
                FOUND(c, .severity = SEVERITY_ERROR, .summary = "the node's configuration is not in force",
                      .evidence = c->evidence->configuration_error, .remedy = REMEDY_APPLY,
                      .fix = "mend it until `rdmactl check` passes, and run " APPLY_COMMAND);
}

static bool has_problem(const CheckContext *c, const Kind *kind, const char *target) {
        return FIND(problem, c->evidence->problems, c->evidence->n_problems,
                    streq(problem->kind, kind->name) && streq(problem->target, target));
}

static void report_firmware(CheckContext *c, const SettingProblem *problem) {
        Finding finding = {
                .severity = problem->state == STATE_FAILED ? SEVERITY_ERROR : SEVERITY_WARNING,
                .summary = TEXT(c, "the firmware setting %s is not in force", problem->target),
                .evidence = problem->reason,
                .remedy = REMEDY_REBOOT,
        };

        if (problem_cause(problem) == PROBLEM_REBOOT_NEEDED)
                finding.fix = "reboot";
        else if (problem_cause(problem) == PROBLEM_DID_NOT_STICK)
                finding.fix =
                        "run " APPLY_COMMAND
                        ", then turn the machine's power off and on; the BIOS or the BMC may be setting it back";
        else {
                finding.remedy = REMEDY_APPLY;
                finding.command = APPLY_COMMAND;
        }
        found(c, finding);
}

/* Reports a knob that awaits a reboot, even if rdmad did not write it. */
static void examine_knob(CheckContext *c, const PciFunction *function, const FirmwareKnob *knob) {
        const char *target = TEXT(c, "%s/%s", function->pci, knob->name);

        if (!has_problem(c, &mstconfig_kind, target) &&
            mstconfig_kind.get(c->host, target, c->arena).awaits_reboot)
                report_firmware(
                        c, &(SettingProblem){ .target = target,
                                              .reason = TEXT(c, "reboot needed: it is %s, and will be %s",
                                                             knob->current, knob->next),
                                              .state = STATE_WAITING,
                                              .cause = PROBLEM_REBOOT_NEEDED });
}

DEFINE_CHECK("firmware.pending", 320, 0) {
        FOREACH(problem, c->evidence->problems, c->evidence->n_problems) {
                const Kind *kind = kind_find(problem->kind);

                if (kind && (kind->flags & KIND_FLASH))
                        report_firmware(c, problem);
        }

        FOREACH(function, c->host->functions, c->host->n_functions) {
                if (!function->physical && (driver_find(function->driver)->habits & HABIT_MSTCONFIG) &&
                    function->n_knobs == 0)
                        skip(c, "%s",
                             function->knobs_error
                                     ?: "rdmad reads a card's knobs only if `firmware` names one");
                FOREACH(knob, function->knobs, function->n_knobs)
                        examine_knob(c, function, knob);
        }
}

static void examine_link_manager(CheckContext *c, const Attachment *at, const char *name) {
        const Link *link = host_link(c->host, name);

        if (!link || !link->manager)
                return;

        FOUND(c, .severity = SEVERITY_ERROR,
              .summary = TEXT(c, "%s manages %s, and so does rdmad", link->manager, link->name),
              .evidence = TEXT(c, "network %s sets its MTU and addresses, which %s would set back",
                               at->network->name, link->manager),
              .remedy = REMEDY_APPLY,
              .fix = at->network->takeover
                             ? NULL
                             : "give the network takeover = true, or manage = \"rdma\" to leave the link alone, and run " APPLY_COMMAND,
              .command = at->network->takeover ? APPLY_COMMAND : NULL);
}

static const char *find_own_value(CheckContext *c, const Variable *rival) {
        const char *value = named_value_find(c->spec->sysctl, c->spec->n_sysctl, rival->name);

        if (value)
                return streq(value, rival->value) ? NULL : TEXT(c, "the configuration has %s", value);
        if (!startswith(rival->name, "vm.nr_hugepages"))
                return NULL;
        if (c->spec->n_hugepages > 0)
                return "the configuration has `hugepages`";

        FOREACH(profile, c->profiles.items, c->profiles.n)
                if (profile->settings.n_hugepages > 0)
                        return TEXT(c, "%s needs hugepages of its own", profile->title);
        return NULL;
}

static void examine_tuned(CheckContext *c, const Variable *rival) {
        const char *own = find_own_value(c, rival);

        if (own)
                FOUND(c, .severity = SEVERITY_WARNING, .summary = TEXT(c, "tuned also sets %s", rival->name),
                      .evidence = TEXT(c, "%s has %s, and %s", rival->file ?: "its profile", rival->value,
                                       own),
                      .fix = "remove it from that profile, or turn tuned off",
                      .command = "systemctl disable --now tuned");
}

DEFINE_CHECK("manager.conflict", 80, 0) {
        FOREACH(at, c->view->plan->attachments, c->view->plan->n_attachments) {
                if (at->network->manage != MANAGE_ALL)
                        continue;

                examine_link_manager(c, at, at->trunk);
                examine_link_manager(c, at, at->netdev);
                if (at->bond)
                        FOREACH(member, at->members.items, at->members.n)
                                examine_link_manager(c, at, *member);
        }

        FOREACH(rival, c->evidence->tuned, c->evidence->n_tuned)
                examine_tuned(c, rival);

        FOREACH(problem, c->evidence->problems, c->evidence->n_problems)
                if (problem_cause(problem) == PROBLEM_CONFLICT)
                        FOUND(c, .severity = SEVERITY_ERROR,
                              .summary = TEXT(c, "another program keeps changing %s %s", problem->kind,
                                              problem->target),
                              .evidence = problem->reason, .remedy = REMEDY_APPLY,
                              .fix = "stop that program, then", .command = APPLY_COMMAND);
}
