/* SPDX-License-Identifier: MIT */

/* (module, nvidia_peermem) → loaded
 *
 * It is never unloaded: nothing tells who has come to rely on it. */

#include "host/services.h"
#include "plan/step.h"

static void module_want(Wants *w) {
        FOREACH(name, w->spec->modules.items, w->spec->modules.n)
                want(w, NULL, *name, "loaded");
}

static Reading module_get(const Host *host, const char *target, Arena *arena) {
        return (Reading){ .value = strings_contain(&host->modules, target) ? "loaded" : NONE };
}

static void module_assess(Step *step, const Plan *plan, const Host *host) {
        step->loads = step->target;
}

static int module_set(const Host *host, const char *target, const char *value, Error *error) {
        return systemd_load_module(target, error);
}

const Kind module_kind = {
        .name = "module",
        .flags = KIND_RESHAPES | KIND_SLOW | KIND_ONE_WAY,
        .disturbs = DISTURBS_NOTHING,
        .want = module_want,
        .get = module_get,
        .assess = module_assess,
        .set = module_set,
};
