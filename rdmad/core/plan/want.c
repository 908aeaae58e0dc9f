/* SPDX-License-Identifier: MIT */

/* Collects what the kinds want. */

#include "plan/want.h"
#include "model/lag.h"

bool owners_contain(const Owners *owners, size_t network) {
        return owners->bits[network / 64] >> (network % 64) & 1;
}

bool owners_are_empty(const Owners *owners) {
        return memcmp(owners, &(Owners){}, sizeof(Owners)) == 0;
}

typedef enum List {
        LIST_SETTINGS,
        LIST_CHECKED_SETTINGS,
        LIST_STEPS,
} List;

#define KEY_FORMAT "%u %s %s"

static void note_position(Plan *plan, List list, const Kind *kind, const char *target, size_t position) {
        size_t *value = ARENA_NEW(plan->arena, size_t);

        *value = position;
        plan->positions.arena = plan->arena;
        (void) map_add(&plan->positions, arena_printf(plan->arena, KEY_FORMAT, list, kind->name, target),
                       value);
}

static const size_t *find_position(const Plan *plan, List list, const Kind *kind, const char *target) {
        _cleanup_free_ char *key = xasprintf(KEY_FORMAT, list, kind->name, target);

        return map_get(&plan->positions, key);
}

Setting *plan_add_setting(Plan *plan, Setting setting) {
        note_position(plan, setting.only_checked ? LIST_CHECKED_SETTINGS : LIST_SETTINGS, setting.kind,
                      setting.target, plan->n_settings);
        *ARENA_APPEND(plan->arena, plan->settings, plan->n_settings) = setting;
        return &plan->settings[plan->n_settings - 1];
}

void plan_add_step(Plan *plan, Step step) {
        note_position(plan, LIST_STEPS, step.kind, step.target, plan->n_steps);
        *ARENA_APPEND(plan->arena, plan->steps, plan->n_steps) = step;
}

const Step *plan_find_step(const Plan *plan, const Kind *kind, const char *target) {
        const size_t *position = find_position(plan, LIST_STEPS, kind, target);

        return position ? &plan->steps[*position] : NULL;
}

static Setting *find_setting(const Plan *plan, const Kind *kind, const char *target, bool only_checked) {
        const size_t *position = find_position(plan, only_checked ? LIST_CHECKED_SETTINGS : LIST_SETTINGS,
                                               kind, target);

        return position ? &plan->settings[*position] : NULL;
}

const Setting *plan_find_setting(const Plan *plan, const Kind *kind, const char *target) {
        return find_setting(plan, kind, target, false);
}

void want(Wants *w, const Attachment *at, const char *target, const char *value) {
        bool only_checked = at && at->network->manage > w->kind->manage;
        Plan *plan = w->plan;

        if (only_checked && !(w->kind->flags & KIND_CHECKED))
                return;

        Setting *setting = find_setting(plan, w->kind, target, only_checked);
        if (!setting)
                setting = plan_add_setting(plan, (Setting){
                                                         .kind = w->kind,
                                                         .target = target,
                                                         .value = value,
                                                         .only_checked = only_checked,
                                                         .reading = w->kind->get(w->host, target, w->arena),
                                                 });
        else if (w->kind->merge)
                setting->value = w->kind->merge(w->arena, setting->value, value);
        else if (!kind_equal(w->kind, setting->value, value))
                setting->clash = value;

        if (at && at->network->joined) {
                size_t i = (size_t) (at->network - w->spec->networks);

                setting->owners.bits[i / 64] |= UINT64_C(1) << (i % 64);
        }
}

void want_kept(Wants *w, const char *target) {
        const char *value = w->kind->get(w->host, target, w->arena).value;

        if (!value || plan_find_setting(w->plan, w->kind, target))
                return;

        want(w, NULL, target, value);
        w->plan->settings[w->plan->n_settings - 1].incidental = true;
}

static bool bond_carries_network(const Plan *plan, const BondSpec *bond) {
        FOREACH(at, plan->attachments, plan->n_attachments)
                if (at->bond == bond)
                        return true;
        return false;
}

/* A bond that carries no network is brought up as if it had one that asks for nothing. */
static Attachment attach_bare_bond(const Spec *spec, const BondSpec *bond, const Host *host, Arena *arena) {
        NetworkSpec *network = ARENA_NEW(arena, NetworkSpec);

        *network = (NetworkSpec){
                .name = bond->name,
                .port = { .by = PORT_BY_BOND, .value = bond->name },
                .dscp = -1,
                .priority = -1,
                .pfc = -1,
                .addressing = ADDRESSING_NONE,
        };
        return attachment_find(spec, network, host, arena);
}

void plan_collect_wants(Plan *plan, const Spec *spec, const Host *host, const Ledger *ledger) {
        Attachment *linked = NULL;
        size_t n_linked = 0;

        FOREACH(network, spec->networks, spec->n_networks) {
                if (!network->joined)
                        continue;

                Attachment at = attachment_find(spec, network, host, plan->arena);
                *ARENA_APPEND(plan->arena, plan->attachments, plan->n_attachments) = at;
                if (at.base)
                        *ARENA_APPEND(plan->arena, linked, n_linked) = at;
        }
        FOREACH(bond, spec->bonds, spec->n_bonds)
                if (!bond_carries_network(plan, bond))
                        *ARENA_APPEND(plan->arena, linked, n_linked) = attach_bare_bond(spec, bond, host,
                                                                                        plan->arena);

        FOREACH(at, linked, n_linked) {
                const char *obstacle = lag_find_obstacle(at, host, plan->arena);

                if (obstacle)
                        strings_add(plan->arena, &plan->warnings, obstacle);
        }

        FOREACH(kind, kinds, n_kinds) {
                Wants w = { *kind, spec, host, ledger, plan, plan->arena };

                if (w.kind->want)
                        w.kind->want(&w);
                FOREACH(at, linked, w.kind->want_for ? n_linked : 0)
                        w.kind->want_for(&w, at);
        }
}
