/* SPDX-License-Identifier: MIT */

/* (memlock, logins | services | user-services | slurmd.service) → unlimited
 *
 * limits.conf does not apply to services, and systemd's default does not apply to logins, so each has a
 * file. */

#include <inttypes.h>

#include "host/drop-in.h"
#include "host/services.h"
#include "kinds/memlock.h"

#define UNLIMITED "unlimited"
#define UNSET "unset"

static const char *drop_in_path(Arena *arena, const char *target) {
        if (streq(target, "logins"))
                return DROP_IN_LIMITS;
        if (streq(target, "services"))
                return DROP_IN_SYSTEM;
        if (streq(target, "user-services"))
                return DROP_IN_USER;

        return arena_printf(arena, DROP_IN_UNITS "/%s.d/" DROP_IN_NAME, target);
}

/* The drop-in's second line holds the value as the configuration spells it, for get(). */
static const char *drop_in_text(Arena *arena, const char *target, const char *value) {
        const char *header = arena_printf(arena, DROP_IN_HEADER "# memlock: %s\n", value);
        bool limited = !streq(value, UNLIMITED);
        uint64_t bytes = 0;

        if (limited && parse_size(value, &bytes) < 0)
                return NULL;

        /* pam_limits counts in KiB, and its '*' leaves out root. */
        if (streq(target, "logins")) {
                const char *kib = limited ? arena_printf(arena, "%" PRIu64, bytes / 1024) : UNLIMITED;

                return arena_printf(arena, "%s*     -  memlock  %s\nroot  -  memlock  %s\n", header, kib,
                                    kib);
        }

        return arena_printf(arena, "%s%sLimitMEMLOCK=%s\n", header,
                            endswith(target, ".service") ? "[Service]\n" : "[Manager]\nDefault",
                            limited ? value : "infinity");
}

static void memlock_want(Wants *w) {
        const MemlockSpec *memlock = &w->spec->memlock;

        if (!memlock->wanted)
                return;

        const char *value = memlock->limit == MEMLOCK_UNLIMITED
                                    ? UNLIMITED
                                    : arena_strdup(w->arena, SIZE_TEXT(memlock->limit));
        want(w, NULL, "logins", value);
        want(w, NULL, "services", value);
        want(w, NULL, "user-services", value);
        FOREACH(unit, memlock->units.items, memlock->units.n)
                want(w, NULL, *unit, value);
}

static Reading memlock_get(const Host *host, const char *target, Arena *arena) {
        const char *text = named_value_find(host->drop_ins, host->n_drop_ins, drop_in_path(arena, target));

        if (!text)
                return (Reading){ .value = UNSET };

        const char *line = startswith(text, DROP_IN_HEADER "# memlock: ") ?: "";
        const char *value = arena_strndup(arena, line, strcspn(line, "\n"));
        return (Reading){ .value = streq(text, drop_in_text(arena, target, value)) ? value : "edited" };
}

static int memlock_set(const Host *host, const char *target, const char *value, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        return drop_in_set(drop_in_path(arena, target), drop_in_text(arena, target, value), error);
}

static void memlock_finish(const Host *host, Attempt *attempts, size_t n) {
        Error error;

        /* systemd reads every drop-in but that for logins. */
        if (FIND(attempt, attempts, n, attempt->result >= 0 && !streq(attempt->target, "logins")))
                attempts_fail(attempts, n, systemd_reload(&error), &error);
}

const Kind memlock_kind = {
        .name = "memlock",
        .flags = KIND_SLOW | KIND_PERSISTENT | KIND_STAGED | KIND_ESSENTIAL | KIND_ONE_ROW,
        .restore_to = UNSET,
        .disturbs = DISTURBS_NOTHING,
        .want = memlock_want,
        .get = memlock_get,
        .set = memlock_set,
        .finish = memlock_finish,
};

bool memlock_names_unit(const Spec *spec, const char *unit) {
        FOREACH(named, spec->memlock.units.items, spec->memlock.units.n) {
                size_t prefix = strcspn(*named, "@") + 1;

                if (streq(*named, unit) ||
                    (endswith(*named, "@.service") && strncmp(*named, unit, prefix) == 0))
                        return true;
        }
        return false;
}

/* rdmad's own units need no higher limit, and a restart would not raise the responder's. */
static bool is_ours(const char *unit) {
        return streq(unit, "rdmad.service") || startswith(unit, "rdmad-");
}

Strings memlock_find_stale(const Spec *spec, const Host *host, Arena *arena) {
        int64_t wanted = (int64_t) MIN(spec->memlock.limit, (uint64_t) INT64_MAX);
        Strings stale = {};

        for (int named = 1; named >= 0 && spec->memlock.wanted; named--)
                FOREACH(limit, host->limits, host->n_limits)
                        if (limit->memlock >= 0 && limit->memlock < wanted &&
                            memlock_names_unit(spec, limit->unit) == named &&
                            (named || !is_ours(limit->unit)))
                                strings_add(arena, &stale, limit->unit);
        return stale;
}
