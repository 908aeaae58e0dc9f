/* SPDX-License-Identifier: MIT */

/* (sysctl, kernel.shmmax) → 68719476736 */

#include <fnmatch.h>

#include "host/system.h"
#include "model/memory.h"
#include "model/sysctl.h"
#include "plan/step.h"

/* If the file has two sysctls that undo each other, the later one wins, as in sysctl.conf. */
static bool is_overruled(Wants *w, const NamedValue *knob) {
        for (const NamedValue *later = knob + 1; later < w->spec->sysctl + w->spec->n_sysctl; later++)
                if (sysctls_contradict(knob, later)) {
                        plan_object(w->plan, false,
                                    "sysctl %s=%s and %s=%s undo each other; keep one of them", knob->name,
                                    knob->value, later->name, later->value);
                        return true;
                }
        return false;
}

/* Before a sysctl's first write, records those that the write changes too. A link that has the common value
 * needs no record, as putting the sysctl back restores it. */
static void keep_effects(Wants *w, const NamedValue *knob) {
        const char *value = named_value_find(w->host->sysctl, w->host->n_sysctl, knob->name);
        const LedgerEntry *entry = ledger_find(w->ledger, w->kind, knob->name);
        bool first_write = value && !sysctl_holds(w->host, knob) && (!entry || streq(entry->found, value));
        Strings effects = sysctl_list_effects(knob->name, w->arena);

        FOREACH(effect, effects.items, effects.n)
                FOREACH(other, w->host->sysctl, w->host->n_sysctl) {
                        if (fnmatch(*effect, other->name, 0) != 0)
                                continue;

                        if (ledger_find(w->ledger, w->kind, other->name) ||
                            (first_write && !(strchr(*effect, '*') && streq(other->value, value))))
                                want_kept(w, other->name);
                }
}

static void sysctl_want(Wants *w) {
        FOREACH(knob, w->spec->sysctl, w->spec->n_sysctl)
                if (!is_overruled(w, knob))
                        want(w, NULL, knob->name,
                             sysctl_holds(w->host, knob)
                                     ? named_value_find(w->host->sysctl, w->host->n_sysctl, knob->name)
                                     : knob->value);

        FOREACH(knob, w->spec->sysctl, w->spec->n_sysctl)
                keep_effects(w, knob);
}

static Reading sysctl_get(const Host *host, const char *target, Arena *arena) {
        const char *value = named_value_find(host->sysctl, host->n_sysctl, target);

        return value ? (Reading){ .value = value }
                     : reading_unavailable(arena, "there is no such sysctl, or it cannot be read");
}

/* If the sysctl turns IPv6 off, the link that it does so for, which may be "all". */
static const char *find_ipv6_switch(const char *name, Arena *arena) {
        const char *link = startswith(name, "net.ipv6.conf.");

        return link && endswith(link, ".disable_ipv6")
                       ? arena_strndup(arena, link, (size_t) (strrchr(link, '.') - link))
                       : NULL;
}

static void add_sysctl(ObserveOptions *options, const char *name, Arena *arena) {
        strings_add(arena, &options->sysctls, name);
        scope_add_link(&options->scope, find_ipv6_switch(name, arena), arena);
}

static void sysctl_observe(ObserveOptions *options, const Spec *spec, const LedgerEntry *entry,
                           Arena *arena) {
        if (entry)
                add_sysctl(options, entry->target, arena);
        else
                FOREACH(knob, spec->sysctl, spec->n_sysctl)
                        add_sysctl(options, knob->name, arena);
}

static void sysctl_assess(Step *step, const Plan *plan, const Host *host) {
        const char *name = streq(step->to, "0") ? NULL : find_ipv6_switch(step->target, plan->arena);

        FOREACH(link, host->links, host->n_links)
                if (streq(name, link->name) || streq(name, "all"))
                        step_affect(step, plan, EFFECT_NO_IPV6, link->name);

        if (step->setting &&
            !memory_can_spare(host, sysctl_memory_taken(host, &(NamedValue){ step->target, step->to })))
                step_refuse(step, plan, "%s cannot fit, as it would leave no memory for processes",
                            step->to);
}

static int sysctl_set(const Host *host, const char *target, const char *value, Error *error) {
        NamedValue write = sysctl_find_write((NamedValue){ target, value });
        int r = system_set_sysctl(write.name, write.value);

        return r < 0 ? error_set(error, r, "%m") : 0;
}

const Kind sysctl_kind = {
        .name = "sysctl",
        .disturbs = DISTURBS_ASSESSED,
        .observe = sysctl_observe,
        .want = sysctl_want,
        .get = sysctl_get,
        .assess = sysctl_assess,
        .set = sysctl_set,
};
