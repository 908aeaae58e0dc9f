/* SPDX-License-Identifier: MIT */

/* (sysctl, kernel.shmmax) → 68719476736 */

#include "bringup/plan.h"
#include "host/system.h"

static void sysctl_want(Wants *w) {
        FOREACH(knob, w->spec->sysctl, w->spec->n_sysctl)
                want(w, NULL, knob->name, knob->value);
}

static Reading sysctl_get(const Host *host, const char *target, Arena *arena) {
        const char *value = knob_value(host->sysctl, host->n_sysctl, target);

        return value ? (Reading){ .value = value }
                     : reading_unavailable(arena, "there is no such sysctl, or it cannot be read");
}

static int sysctl_set(const Host *host, const char *target, const char *value, Error *error) {
        int r = system_set_sysctl(target, value);

        return r < 0 ? error_set(error, r, "%m") : 0;
}

const Kind sysctl_kind = {
        .name = "sysctl",
        .want = sysctl_want,
        .get = sysctl_get,
        .set = sysctl_set,
};
