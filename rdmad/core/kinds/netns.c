/* SPDX-License-Identifier: MIT */

/* (netns, ib_core) → exclusive
 *
 * The kernel changes the mode of a loaded ib_core only while there is no other network namespace, and a host
 * with systemd has some. So this is an option of the module, for the next boot. */

#include "host/drop-in.h"
#include "plan/step.h"

#define UNSET "unset"

static const char *drop_in_text(const char *mode) {
        if (streq(mode, "exclusive"))
                return DROP_IN_HEADER "options ib_core netns_mode=0\n";
        return streq(mode, "shared") ? DROP_IN_HEADER "options ib_core netns_mode=1\n" : NULL;
}

static void netns_want(Wants *w) {
        const char *mode = named_value_find(w->spec->values, w->spec->n_values, "rdma.netns");

        if (mode)
                want(w, NULL, "ib_core", mode);
}

static Reading netns_get(const Host *host, const char *target, Arena *arena) {
        static const char *const modes[] = { "exclusive", "shared", UNSET };
        const char *text = named_value_find(host->drop_ins, host->n_drop_ins, DROP_IN_MODPROBE);
        const char *const *mode = FIND(each, modes, ELEMENTSOF(modes), streq(text, drop_in_text(*each)));

        return (Reading){ .value = mode ? *mode : "edited",
                          .current = host->netns_mode,
                          .awaits_reboot = mode && host->netns_mode && !streq(*mode, host->netns_mode) };
}

static int netns_set(const Host *host, const char *target, const char *value, Error *error) {
        return drop_in_set(DROP_IN_MODPROBE, drop_in_text(value), error);
}

const Kind netns_kind = {
        .name = "netns",
        .flags = KIND_PERSISTENT,
        .restore_to = UNSET,
        .disturbs = DISTURBS_NOTHING,
        .want = netns_want,
        .get = netns_get,
        .set = netns_set,
};
