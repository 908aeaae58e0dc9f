/* SPDX-License-Identifier: MIT */

#include "plan/report.h"

typedef struct Reporter {
        const Spec *spec;
        const Host *host;
        const Plan *plan;
        const Ledger *ledger;
        const DaemonState *daemon_state;
        Arena *arena;
} Reporter;

/* Why a step has not been done, from least to most serious. */
typedef enum Obstacle {
        OBSTACLE_NONE, /* it is about to be */
        OBSTACLE_WAITING,
        OBSTACLE_IN_USE,
        OBSTACLE_FAILED,
        OBSTACLE_REFUSED,
} Obstacle;

static Obstacle find_obstacle(const Reporter *r, const Step *step, const char **ret_reason) {
        const SettingProblem *problem = daemon_state_find_problem(r->daemon_state, step->kind, step->target);

        *ret_reason = step->reason;
        if (step->hold == HOLD_REFUSED)
                return OBSTACLE_REFUSED;
        if (step->hold == HOLD_WAITING)
                return OBSTACLE_WAITING;

        *ret_reason = problem ? problem->reason : NULL;
        if (problem)
                return OBSTACLE_FAILED;

        if (step->users.n > 0) {
                *ret_reason = arena_printf(
                        r->arena,
                        "%s, not %s; changing it would disturb %s, so it takes rdmactl apply --force",
                        step->from, step->to, strings_join(r->arena, &step->users, ", "));
                return OBSTACLE_IN_USE;
        }

        *ret_reason = step->from ? arena_printf(r->arena, "%s, not yet %s", step->from, step->to)
                                 : "not read yet";
        return OBSTACLE_NONE;
}

static Verdict verdict_about(const Reporter *r, State state, const Kind *kind, const char *target,
                             const char *reason) {
        return (Verdict){ state, arena_printf(r->arena, "%s %s: %s", kind->name, target, reason) };
}

static void weigh_network_step(const Reporter *r, const Step *step, bool usable, Verdict *verdict) {
        const char *reason;
        Obstacle obstacle = find_obstacle(r, step, &reason);
        State state;

        if (obstacle == OBSTACLE_REFUSED)
                state = STATE_FAILED;
        else if (step->hold == HOLD_FOLLOWS || (step->setting->is_precaution && obstacle == OBSTACLE_NONE) ||
                 (!usable && obstacle <= OBSTACLE_WAITING))
                return; /* something else has the better reason */
        else if (obstacle == OBSTACLE_NONE)
                state = STATE_WAITING;
        else
                state = usable ? STATE_DEGRADED : STATE_FAILED;

        verdict_lower(verdict, verdict_about(r, state, step->kind, step->target, reason));
}

static void weigh_unmanaged_setting(const Reporter *r, const Setting *setting, Verdict *verdict) {
        const Reading *reading = &setting->reading;

        if (kind_equal(setting->kind, reading->value, setting->value))
                return;

        const char *reason = reading->value
                                     ? arena_printf(r->arena, "%s, not %s, and rdmad does not manage it",
                                                    reading->value, setting->value)
                                     : reading->why;
        verdict_lower(verdict, verdict_about(r, STATE_DEGRADED, setting->kind, setting->target, reason));
}

static Verdict judge_network(const Reporter *r, const Attachment *at) {
        size_t index = (size_t) (at->network - r->spec->networks);
        Verdict verdict = attachment_judge(at, r->host, r->arena);
        bool usable = state_is_usable(verdict.state);

        FOREACH(step, r->plan->steps, r->plan->n_steps)
                if (step->setting && owners_contain(&step->setting->owners, index))
                        weigh_network_step(r, step, usable, &verdict);

        FOREACH(setting, r->plan->settings, r->plan->n_settings)
                if (setting->only_checked && owners_contain(&setting->owners, index))
                        weigh_unmanaged_setting(r, setting, &verdict);
        return verdict;
}

static Verdict judge_step(const Reporter *r, const Step *step) {
        const char *reason;
        Obstacle obstacle = find_obstacle(r, step, &reason);

        if (obstacle == OBSTACLE_NONE)
                return (Verdict){ STATE_WAITING, reason };
        if (obstacle == OBSTACLE_IN_USE || (step->kind->flags & KIND_MAY_FALL_SHORT))
                return (Verdict){ STATE_DEGRADED, reason };

        return (Verdict){ obstacle == OBSTACLE_WAITING ? STATE_WAITING : STATE_FAILED, reason };
}

static Item judge_firmware(const Reporter *r, const Setting *setting, const Step *step) {
        const LedgerEntry *entry = ledger_find(r->ledger, setting->kind, setting->target);
        const SettingProblem *problem = daemon_state_find_problem(r->daemon_state, setting->kind,
                                                                  setting->target);
        bool written = entry && entry->written_in;
        bool this_boot = written && streq(entry->written_in, r->host->boot_id);
        const Reading *reading = &setting->reading;
        const char *lost = NULL;

        if (step && step->from && written && streq(entry->written_for, r->daemon_state->digest) && !problem)
                lost = arena_printf(
                        r->arena,
                        "did not stick: %s was written, and it is %s again; rdmactl apply tries once more",
                        step->to, step->from);
        else if (step)
                return (Item){ setting, judge_step(r, step),
                               problem && step->hold < HOLD_WAITING ? problem_cause(problem)
                                                                    : PROBLEM_OTHER };
        else if (reading->awaits_reboot && written && !this_boot)
                lost = arena_printf(
                        r->arena, "did not stick: still %s after a reboot; the card may need a power cycle",
                        reading->current);

        if (lost)
                return (Item){ setting, { STATE_FAILED, lost }, PROBLEM_DID_NOT_STICK };
        if (reading->awaits_reboot || (this_boot && !reading->current))
                return (Item){ setting, { STATE_WAITING, "reboot needed" }, PROBLEM_REBOOT_NEEDED };
        return (Item){ .setting = setting };
}

/* Only what the node cannot do without, or is about to get, keeps it from being online. */
static void add_item(const Reporter *r, Report *report, const Setting *setting) {
        const Step *step = plan_find_step(r->plan, setting->kind, setting->target);
        bool flash = setting->kind->flags & KIND_FLASH;
        Item item = flash ? judge_firmware(r, setting, step)
                          : (Item){ setting, .verdict = step ? judge_step(r, step) : (Verdict){} };

        if (!flash && !step && setting->reading.awaits_reboot)
                item.verdict = (Verdict){ STATE_WAITING, "reboot needed" };
        *ARENA_APPEND(r->arena, report->items, report->n_items) = item;
        if (item.verdict.state == STATE_READY)
                return;

        bool imminent = !flash && item.verdict.state == STATE_WAITING && step && step->hold == HOLD_NONE;
        State state = imminent || (setting->kind->flags & KIND_ESSENTIAL) ? item.verdict.state
                                                                          : STATE_DEGRADED;
        verdict_lower(&report->verdict,
                      verdict_about(r, state, setting->kind, setting->target, item.verdict.reason));
}

static void weigh_leftover(const Reporter *r, const Step *step, Verdict *verdict) {
        const char *reason;

        if (!spec_is_active(r->spec))
                verdict_lower(verdict,
                              (Verdict){ STATE_DEGRADED, NOT_CONFIGURED
                                         ", but earlier settings remain; rdmactl apply removes them" });
        else if (find_obstacle(r, step, &reason) != OBSTACLE_NONE)
                verdict_lower(verdict, verdict_about(r, STATE_DEGRADED, step->kind, step->target, reason));
}

static Verdict judge_configuration(const Reporter *r) {
        if (r->daemon_state->skipped)
                return (Verdict){ r->spec->configured ? STATE_DEGRADED : STATE_FAILED,
                                  r->daemon_state->skipped };
        if (!r->spec->self)
                return (Verdict){ STATE_FAILED, r->spec->why_no_self };
        if (!r->spec->configured)
                return (Verdict){ STATE_READY, NOT_CONFIGURED };
        return (Verdict){};
}

const Report *report_build(const Spec *spec, const Host *host, const Plan *plan, const Ledger *ledger,
                           const DaemonState *daemon_state) {
        Reporter r = { spec, host, plan, ledger, daemon_state, plan->arena };
        Report *report = ARENA_NEW(r.arena, Report);
        NetworkStatus *statuses = NULL;
        size_t n_statuses = 0;

        report->verdict = judge_configuration(&r);
        if (daemon_state->unwritten)
                verdict_lower(&report->verdict, (Verdict){ STATE_DEGRADED, daemon_state->unwritten });

        FOREACH(at, plan->attachments, plan->n_attachments) {
                Verdict verdict = judge_network(&r, at);

                *ARENA_APPEND(r.arena, statuses, n_statuses) = (NetworkStatus){ *at, verdict };
                if (verdict.state != STATE_READY)
                        verdict_lower(&report->verdict,
                                      (Verdict){ at->network->required ? verdict.state : STATE_DEGRADED,
                                                 arena_printf(r.arena, "%s: %s", at->network->name,
                                                              verdict.reason) });
        }
        FOREACH(setting, plan->settings, plan->n_settings)
                if (owners_are_empty(&setting->owners) && !setting->incidental)
                        add_item(&r, report, setting);
        FOREACH(step, plan->steps, plan->n_steps)
                if (!step->setting)
                        weigh_leftover(&r, step, &report->verdict);

        report->table = (Table){
                .roster = &spec->roster, .self = spec->self, .statuses = statuses, .n_statuses = n_statuses
        };
        return report;
}

json_t *report_networks_to_json(const Report *report) {
        return JSON_LIST(status, report->table.statuses, report->table.n_statuses,
                         network_status_to_json(status));
}

json_t *report_items_to_json(const Report *report) {
        json_t *array = json_array();

        FOREACH(item, report->items, report->n_items) {
                const Setting *setting = item->setting;
                bool flash = setting->kind->flags & KIND_FLASH;
                json_t *json = JSON_OF(
                        { "kind", json_text(setting->kind->name) }, { "target", json_text(setting->target) },
                        { "state", json_word(&state_words, item->verdict.state) },
                        { "reason", json_text(item->verdict.reason) },
                        { "wanted", json_text(setting->value) },
                        { "current", json_text(flash ? setting->reading.current : setting->reading.value) },
                        { "next_boot", json_text(flash ? setting->reading.value : NULL) });

                json_push(array, json);
        }
        return array;
}
