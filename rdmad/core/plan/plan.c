/* SPDX-License-Identifier: MIT */

#include "plan/disruption.h"
#include "plan/loss.h"
#include "plan/want.h"

static void widen_scope(Scope *scope, const Kind *kind, const LedgerEntry *entry, Arena *arena) {
        TargetParts target = target_split(entry->target);

        if (kind == &sriov_kind || kind == &devlink_init_kind)
                scope_add_port(scope, &(PortMatch){ .by = PORT_BY_PCI, .value = target.head }, arena);
        else if (kind->flags & KIND_ON_LINK)
                scope_add_port(scope, &(PortMatch){ .by = PORT_BY_NETDEV, .value = target.head }, arena);

        /* The master that a link has left, and a link that has been renamed. */
        if (kind == &member_kind && !streq(entry->found, NONE))
                scope_add_port(scope, &(PortMatch){ .by = PORT_BY_NETDEV, .value = entry->found }, arena);
        scope_add_port(scope, &(PortMatch){ .by = PORT_BY_MAC, .value = entry->permanent_mac }, arena);
}

static void add_sysctl(ObserveOptions *options, const char *name, Arena *arena) {
        const char *link = sysctl_find_ipv6_switch(name, arena);

        strings_add(arena, &options->sysctls, name);
        scope_add_port(&options->scope, &(PortMatch){ .by = PORT_BY_NETDEV, .value = link }, arena);
}

ObserveOptions plan_observe_options(const Spec *spec, const Ledger *ledger, Arena *arena) {
        ObserveOptions options = {
                .flags = (spec->n_firmware > 0 ? OBSERVE_FIRMWARE : 0) |
                         (spec->n_hugepages > 0 ? OBSERVE_MEMORY : 0),
                .scope = scope_of(spec, arena),
                .assignments = spec->sysctl,
                .n_assignments = spec->n_sysctl,
        };

        FOREACH(network, spec->networks, spec->n_networks) {
                if (network->joined && (network->roce != ROCE_UNSET || network->dscp >= 0))
                        options.flags |= OBSERVE_CM;
                if (network->joined && (network->pfc >= 0 || network->priority >= 0))
                        options.flags |= OBSERVE_DCB;
                if (network->joined && network->link == LINK_INFINIBAND)
                        options.flags |= OBSERVE_PKEYS;
        }
        FOREACH(knob, spec->sysctl, spec->n_sysctl)
                add_sysctl(&options, knob->name, arena);

        FOREACH(entry, ledger->entries, ledger->n_entries) {
                const Kind *kind = kind_find(entry->kind);

                options.flags |= kind ? kind->needs : 0;
                if (kind == &sysctl_kind)
                        add_sysctl(&options, entry->target, arena);
                if (kind)
                        widen_scope(&options.scope, kind, entry, arena);
        }
        return options;
}

bool plan_holds_claim(const Plan *plan, const Host *host, const Kind *kind, const LedgerEntry *entry) {
        return entry->claimed && plan->ledger->claimant == plan->spec &&
               (!kind->is_outdated || plan_find_setting(plan, kind, entry->target) ||
                !kind->is_outdated(plan, host, entry->target));
}

void plan_object(Plan *plan, bool yields_to_force, const char *format, ...) {
        va_list ap;

        va_start(ap, format);
        const char *reason = arena_vprintf(plan->arena, format, ap);
        va_end(ap);

        *ARENA_APPEND(plan->arena, plan->objections, plan->n_objections) = (Objection){ reason,
                                                                                        yields_to_force };
        strings_add(plan->arena, &plan->warnings, reason);
}

static void step_hold(Step *step, Hold hold, const char *reason) {
        if (hold >= step->hold) {
                step->hold = hold;
                step->reason = reason;
        }
}

void step_wait(Step *step, const Plan *plan, const char *format, ...) {
        va_list ap;

        va_start(ap, format);
        step_hold(step, HOLD_WAITING, arena_vprintf(plan->arena, format, ap));
        va_end(ap);
}

void step_refuse(Step *step, const Plan *plan, const char *format, ...) {
        va_list ap;

        va_start(ap, format);
        step_hold(step, HOLD_REFUSED, arena_vprintf(plan->arena, format, ap));
        va_end(ap);
}

bool step_follow(Step *step, const Plan *plan, const Kind *kind, const char *target) {
        const Step *earlier = plan_find_step(plan, kind, target);

        if (!earlier || !earlier->setting || earlier->hold > HOLD_FOLLOWS)
                return false;

        step_hold(step, HOLD_FOLLOWS, NULL);
        return true;
}

void step_disturb(Step *step, const Plan *plan, const char *link_or_pci) {
        if (link_or_pci && step->from)
                strings_add(plan->arena, &step->disturbs, arena_strdup(plan->arena, link_or_pci));
}

void step_affect(Step *step, const Plan *plan, Effect effect, const char *link) {
        if (!step->from)
                return;

        step->effect = effect;
        strings_add(plan->arena, &step->affects, arena_strdup(plan->arena, link));
        step_disturb(step, plan, link);
}

void step_affect_target(Step *step, const Plan *plan, Effect effect) {
        step_affect(step, plan, effect, target_split(step->target).head);
}

void step_disturb_target(Step *step, const Plan *plan, const Host *host) {
        step_disturb(step, plan, target_split(step->target).head);
}

void step_disturb_target_if_set(Step *step, const Plan *plan, const Host *host) {
        if (!streq(step->from, NONE))
                step_disturb_target(step, plan, host);
}

/* The link manager that the step would be in the way of. */
static const char *find_rival(const Kind *kind, const char *target, const Host *host) {
        const Link *link = (kind->flags & KIND_ON_LINK) && kind->manage == MANAGE_ALL
                                   ? target_link(host, target)
                                   : NULL;

        return link ? link->manager : NULL;
}

static void assess_rival(Step *step, const Plan *plan, const Host *host) {
        const char *rival = find_rival(step->kind, step->target, host);
        TargetParts link = target_split(step->target);

        if (!rival || step_follow(step, plan, &takeover_kind, link.head))
                return;

        if (!step->setting || plan_find_setting(plan, &takeover_kind, link.head))
                step_wait(step, plan, "%s still manages %s", rival, link.head);
        else
                step_refuse(
                        step, plan,
                        "%s manages %s; set takeover = true to take it over, or manage = \"rdma\" to leave its links and addresses alone",
                        rival, link.head);
}

static void assess_ipv6_switch(Step *step, const Plan *plan, const Host *host) {
        const char *name = step->kind == &sysctl_kind && !streq(step->to, "0")
                                   ? sysctl_find_ipv6_switch(step->target, plan->arena)
                                   : NULL;

        FOREACH(link, host->links, name ? host->n_links : 0)
                if (streq(name, link->name) || streq(name, "all"))
                        step_affect(step, plan, EFFECT_NO_IPV6, link->name);
}

static bool follows_new_link(Step *step, const Plan *plan) {
        TargetParts link = target_split(step->target);

        return (step->kind->flags & KIND_ON_LINK) && (step_follow(step, plan, &bond_kind, link.head) ||
                                                      step_follow(step, plan, &vlan_kind, link.head) ||
                                                      step_follow(step, plan, &partition_kind, link.head));
}

static void add_step(Plan *plan, const Host *host, Step step, const Reading *reading) {
        step.from = reading->value;
        step.instance = reading->instance;
        step.unread = reading->unread;

        if (step.setting && step.setting->clash)
                step_refuse(&step, plan, "the file asks for both %s and %s", step.to, step.setting->clash);
        assess_rival(&step, plan, host);
        assess_ipv6_switch(&step, plan, host);
        if (step.kind->assess)
                step.kind->assess(&step, plan, host);
        if (!step.from && !step.unread && step.hold == HOLD_NONE && !follows_new_link(&step, plan))
                step_hold(&step, HOLD_WAITING, reading->why);

        /* What has left the file and has to wait is out of our hands now, and is let go. */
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

        /* A rival is refused even while it happens to agree. */
        return !kind_equal(setting->kind, setting->reading.value, setting->value) || setting->clash ||
               (entry && entry->staged) ||
               (setting->kind == &link_kind && find_rival(setting->kind, setting->target, host));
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
        bool disturbs = false;
        Error error;

        FOREACH(step, plan->steps, plan->n_steps)
                disturbs = disturbs || step->disturbs.n > 0;
        if (!disturbs || host->users_known || host_observe_users(host, &error) < 0)
                return plan;

        plan_free(plan);
        return plan_build(spec, host, ledger);
}

void plan_free(Plan *plan) {
        if (plan)
                arena_free(plan->arena);
}

/* As many as an Error has room for. */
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

        FOREACH(step, plan->steps, force ? 0 : plan->n_steps)
                if (step->users.n > 0 && step->hold != HOLD_WAITING)
                        return error_set(error, -EBUSY,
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

json_t *step_to_json(const Step *step) {
        json_t *json = json_object();

        json_put(json, "kind", json_text(step->kind->name));
        json_put(json, "target", json_text(step->target));
        json_put(json, "from", json_text(step->from));
        json_put(json, "to", json_text(step->to));
        json_put(json, "waiting", json_boolean(step->hold == HOLD_WAITING));
        json_put(json, "disrupts", json_boolean(step->users.n > 0));
        json_put(json, "refused", json_boolean(step->hold == HOLD_REFUSED));
        json_put(json, "reason", json_text(step->reason));
        json_put(json, "users", json_strings(&step->users));
        return json;
}
