/* SPDX-License-Identifier: MIT */

#include "plan/plan.h"
#include "plan/disruption.h"
#include "plan/want.h"

static void observe_entry(ObserveOptions *options, const Kind *kind, const LedgerEntry *entry,
                          Arena *arena) {
        TargetParts target = target_split(entry->target);
        Scope *scope = &options->scope;

        options->flags |= kind->needs;
        if (kind->flags & KIND_ON_FUNCTION)
                scope_add_port(scope, &(PortMatch){ .by = PORT_BY_PCI, .value = target.head }, arena);
        if (kind->flags & KIND_ON_LINK)
                scope_add_link(scope, target.head, arena);
        if (kind->observe)
                kind->observe(options, scope->spec, entry, arena);

        /* The link may have been renamed. */
        scope_add_port(scope, &(PortMatch){ .by = PORT_BY_MAC, .value = entry->permanent_mac }, arena);
}

ObserveOptions plan_observe_options(const Spec *spec, const Ledger *ledger, Arena *arena) {
        ObserveOptions options = { .scope = scope_of(spec, arena) };

        FOREACH(network, spec->networks, spec->n_networks)
                if (network->joined && network->link == LINK_INFINIBAND)
                        options.flags |= OBSERVE_PKEYS;

        FOREACH(kind, kinds, n_kinds) {
                for (size_t i = 0; i < ELEMENTSOF((*kind)->keys); i++)
                        if (strings_contain(&spec->keys, (*kind)->keys[i]))
                                options.flags |= (*kind)->needs;
                if ((*kind)->observe)
                        (*kind)->observe(&options, spec, NULL, arena);
        }

        FOREACH(entry, ledger->entries, ledger->n_entries)
                if (kind_find(entry->kind))
                        observe_entry(&options, kind_find(entry->kind), entry, arena);
        return options;
}

bool plan_holds_claim(const Plan *plan, const Host *host, const Kind *kind, const LedgerEntry *entry) {
        return entry->claimed && plan->ledger->claimant == plan->spec &&
               (!kind->is_outdated || plan_find_setting(plan, kind, entry->target) ||
                !kind->is_outdated(plan, host, entry->target));
}

/* The manager of the target's link, if this kind would conflict with it. */
static const char *find_rival(const Kind *kind, const char *target, const Host *host) {
        const Link *link = (kind->flags & KIND_ON_LINK) && kind->manage == MANAGE_ALL
                                   ? target_link(host, target)
                                   : NULL;

        return link ? link->manager : NULL;
}

/* The kind with that flag which has a setting for the step's link, or NULL. */
static const Kind *find_enabler(const Step *step, const Plan *plan, KindFlag flag) {
        FOREACH(kind, kinds, n_kinds)
                if ((step->kind->flags & KIND_ON_LINK) && ((*kind)->flags & flag) &&
                    plan_find_setting(plan, *kind, target_split(step->target).head))
                        return *kind;
        return NULL;
}

static bool follows(Step *step, const Plan *plan, KindFlag flag) {
        const Kind *kind = find_enabler(step, plan, flag);

        return kind && step_follow(step, plan, kind, target_split(step->target).head);
}

static void assess_rival(Step *step, const Plan *plan, const Host *host) {
        const char *rival = find_rival(step->kind, step->target, host);
        TargetParts link = target_split(step->target);

        if (!rival || follows(step, plan, KIND_FREES_LINK))
                return;

        if (!step->setting || find_enabler(step, plan, KIND_FREES_LINK))
                step_wait(step, plan, "%s still manages %s", rival, link.head);
        else
                step_refuse(
                        step, plan,
                        "%s manages %s; set takeover = true to take it over, or manage = \"rdma\" to leave its links and addresses alone",
                        rival, link.head);
}

/* Before Linux 6.2, a link that is up cannot be renamed. */
static void assess_udev(Step *step, const Plan *plan, const Host *host) {
        const Link *link = step->kind->flags & KIND_ON_LINK ? target_link(host, step->target) : NULL;

        if (link && link->awaits_udev > 0 && step->setting)
                step_wait(step, plan, "udev has not finished with %s", link->name);
}

static void add_step(Plan *plan, const Host *host, Step step, const Reading *reading) {
        step.from = reading->value;
        step.instance = reading->instance;
        step.unread = reading->unread;

        if (step.setting && step.setting->clash)
                step_refuse(&step, plan, "the file asks for both %s and %s", step.to, step.setting->clash);
        if (step.setting && step.setting->obstacle)
                step_hold(&step, HOLD_WAITING, step.setting->obstacle);
        assess_rival(&step, plan, host);
        assess_udev(&step, plan, host);
        if (step.kind->disturbs == DISTURBS_TARGET)
                step_disturb(&step, plan, target_split(step.target).head);
        if (step.kind->assess)
                step.kind->assess(&step, plan, host);
        if (!step.from && !step.unread && step.hold == HOLD_NONE && !follows(&step, plan, KIND_MAKES_LINK))
                step_hold(&step, HOLD_WAITING, reading->why);

        /* Drop a restore step that cannot run now. Its ledger entry is then pruned. */
        if (!step.setting && step.hold != HOLD_NONE)
                return;

        step_find_users(&step, plan, host);
        plan_add_step(plan, step);
}

static void plan_restore(Plan *plan, const Host *host, const Kind *kind, const LedgerEntry *entry) {
        if ((kind->flags & KIND_ONE_WAY) || plan_find_setting(plan, kind, entry->target))
                return;

        Reading reading = kind->get(host, entry->target, plan->arena);
        if (!reading.value || (kind_equal(kind, reading.value, entry->found) && !entry->staged))
                return;

        add_step(plan, host,
                 (Step){ .kind = kind,
                         .target = arena_strdup(plan->arena, entry->target),
                         .to = arena_strdup(plan->arena, entry->found) },
                 &reading);
}

static bool needs_step(const Setting *setting, const Host *host, const Ledger *ledger) {
        const LedgerEntry *entry = ledger_find(ledger, setting->kind, setting->target);

        if (setting->only_checked)
                return false;

        return !kind_equal(setting->kind, setting->reading.value, setting->value) || setting->clash ||
               (entry && entry->staged) ||
               ((setting->kind->flags & KIND_OWNS_LINK) && find_rival(setting->kind, setting->target, host));
}

Plan *plan_build(const Spec *spec, const Host *host, const Ledger *ledger) {
        Arena *arena = arena_new();
        Plan *plan = ARENA_NEW(arena, Plan);

        *plan = (Plan){ .arena = arena, .spec = spec, .ledger = ledger };
        plan_collect_wants(plan, spec, host, ledger);

        FOREACH_REVERSE(kind, kinds, n_kinds)
                FOREACH_REVERSE(entry, ledger->entries, ledger->n_entries)
                        if (streq(entry->kind, (*kind)->name) && !plan_holds_claim(plan, host, *kind, entry))
                                plan_restore(plan, host, *kind, entry);

        FOREACH(setting, plan->settings, plan->n_settings)
                if (needs_step(setting, host, ledger))
                        add_step(plan, host,
                                 (Step){ .kind = setting->kind,
                                         .target = setting->target,
                                         .to = setting->value,
                                         .setting = setting },
                                 &setting->reading);
        return plan;
}

Plan *plan_build_live(const Spec *spec, Host *host, const Ledger *ledger) {
        Plan *plan = plan_build(spec, host, ledger);
        Error error;

        bool disturbs = FIND(step, plan->steps, plan->n_steps, step->disturbs.n > 0);
        if (!disturbs || host->users_known || host_observe_users(host, &error) < 0)
                return plan;

        plan_free(plan);
        return plan_build(spec, host, ledger);
}

void plan_free(Plan *plan) {
        if (plan)
                arena_free(plan->arena);
}

/* Lists as many of the step's users as an Error has room for. */
static const char *list_users(const Step *step, Arena *arena) {
        Strings users = step->users;

        while (users.n > 1 && strlen(strings_join(arena, &users, ", ")) > sizeof(Error) * 2 / 3)
                users.n--;
        return arena_printf(arena, "%s%s", strings_join(arena, &users, ", "),
                            users.n < step->users.n ? ", and more that rdmactl plan names" : "");
}

int plan_check(const Plan *plan, bool force, Error *error) {
        FOREACH(step, plan->steps, plan->n_steps)
                if (step->hold == HOLD_REFUSED)
                        return error_set(error, -EINVAL, "%s %s: %s", step->kind->name, step->target,
                                         step->reason);

        FOREACH(objection, plan->objections, plan->n_objections)
                if (!objection->yields_to_force)
                        return error_set(error, -EINVAL, "%s", objection->reason);

        if (!force)
                FOREACH(step, plan->steps, plan->n_steps)
                        if (step->users.n > 0 && step->hold != HOLD_WAITING)
                                return error_set(
                                        error, -EBUSY,
                                        "changing %s %s from %s to %s would disturb %s; --force goes ahead",
                                        step->kind->name, step->target, step->from, step->to,
                                        list_users(step, plan->arena));

        if (plan->n_objections > 0 && !force)
                return error_set(error, -EBUSY, "%s; --force goes ahead", plan->objections->reason);
        return 0;
}

unsigned plan_harms(const Plan *plan) {
        unsigned harms = 0;

        FOREACH(step, plan->steps, plan->n_steps)
                harms |= step->hold == HOLD_WAITING ? 0 : step->harms;
        return harms;
}
