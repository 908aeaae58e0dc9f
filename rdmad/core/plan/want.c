/* SPDX-License-Identifier: MIT */

#include "plan/want.h"
#include "model/lag.h"

static Setting *add_want(Wants *w, const Attachment *at, const char *target, const char *value,
                         bool only_checked) {
        Plan *plan = w->plan;

        Setting *setting = plan_find_any_setting(plan, w->kind, target, only_checked);
        if (!setting)
                setting = plan_add_setting(
                        plan, (Setting){ w->kind, target, value, .only_checked = only_checked,
                                         .reading = w->kind->get(w->host, target, w->arena),
                                         .finding = w->kind->finding, .title = w->kind->title });
        else if (w->kind->merge)
                setting->value = w->kind->merge(w->arena, setting->value, value);
        else if (!kind_equal(w->kind, setting->value, value))
                setting->clash = value;

        if (at && at->network->joined) {
                size_t i = (size_t) (at->network - w->spec->networks);

                setting->owners.bits[i / 64] |= UINT64_C(1) << (i % 64);
        }
        return setting;
}

Setting *want(Wants *w, const Attachment *at, const char *target, const char *value) {
        bool only_checked = at && at->network->manage > w->kind->manage;

        return only_checked && !(w->kind->flags & KIND_CHECKED)
                       ? NULL
                       : add_want(w, at, target, value, only_checked);
}

void want_or_object(Wants *w, const Attachment *at, const char *target, const char *value,
                    const char *obstacle) {
        Setting *setting = want(w, at, target, value);

        if (!setting || setting->only_checked || kind_equal(w->kind, setting->reading.value, value) ||
            !target_link(w->host, target))
                return;

        setting->obstacle = obstacle ?: setting->reading.why;
        if (setting->obstacle)
                plan_object(w->plan, false, "%s %s: %s", w->kind->name, target, setting->obstacle);
}

void want_checked(Wants *w, const Attachment *at, const char *target, const char *value) {
        (void) add_want(w, at, target, value, true);
}

void want_kept(Wants *w, const char *target) {
        const char *value = w->kind->get(w->host, target, w->arena).value;

        if (value && !plan_find_setting(w->plan, w->kind, target))
                want(w, NULL, target, value)->incidental = true;
}

static bool bond_carries_network(const Plan *plan, const BondSpec *bond) {
        return FIND(at, plan->attachments, plan->n_attachments, at->bond == bond);
}

/* A bond that carries no network is brought up as if it had one that asks for nothing. */
static Attachment attach_bare_bond(const Spec *spec, const BondSpec *bond, const Host *host, Arena *arena) {
        NetworkSpec *network = ARENA_NEW(arena, NetworkSpec);

        *network = network_new(bond->name, LINK_ROCE);
        network->port = (PortMatch){ .by = PORT_BY_BOND, .value = bond->name };
        network->addressing = ADDRESSING_NONE;
        return attachment_find(spec, network, host, arena);
}

void plan_collect_wants(Plan *plan, const Spec *spec, const Host *host, const Ledger *ledger) {
        Attachment *linked = NULL;
        size_t n_linked = 0;

        FOREACH(network, spec->networks, spec->n_networks) {
                if (!network->joined)
                        continue;

                Attachment at = attachment_find(spec, network, host, plan->arena);
                *APPEND(plan, attachments) = at;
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

                if (w.kind->want_for)
                        FOREACH(at, linked, n_linked)
                                w.kind->want_for(&w, at);
                if (w.kind->want)
                        w.kind->want(&w);
        }
}
