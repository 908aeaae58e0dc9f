/* SPDX-License-Identifier: MIT */

/* (takeover, eth0) → yes
 *
 * The files are in /etc, so that at the next boot the managers never touch the link. */

#include "bringup/plan.h"
#include "host/drop-in.h"
#include "host/services.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

static const char *drop_in_path(Arena *arena, const char *manager, const char *link) {
        if (streq(manager, NETWORKD))
                return arena_printf(arena, DROP_IN_NETWORKD "/" DROP_IN_LINK_PREFIX "%s.network", link);

        return arena_printf(arena, DROP_IN_NM "/" DROP_IN_LINK_PREFIX "%s.conf", link);
}

static const char *drop_in_text(Arena *arena, const char *manager, const char *link) {
        if (streq(manager, NETWORKD))
                return arena_printf(arena, DROP_IN_HEADER "[Match]\nName=%s\n\n[Link]\nUnmanaged=yes\n",
                                    link);

        return arena_printf(arena, DROP_IN_HEADER "[keyfile]\nunmanaged-devices+=interface-name:=%s\n",
                            link);
}

static void takeover_want(Wants *w, const Attachment *at) {
        if (!at->network->takeover || w->host->link_managers.n == 0)
                return;

        /* A member that is not found yet goes by its PCI address or MAC. */
        FOREACH(member, at->members.items, at->members.n)
                if (!strchr(*member, ':'))
                        want(w, at, *member, "yes");
        want(w, at, at->trunk, "yes");
        want(w, at, at->base, "yes");
        want(w, at, at->netdev, "yes");
}

static Reading takeover_get(const Host *host, const char *target, Arena *arena) {
        size_t present = 0, right = 0;

        FOREACH(manager, host->link_managers.items, host->link_managers.n) {
                const char *text = knob_value(host->drop_ins, host->n_drop_ins,
                                              drop_in_path(arena, *manager, target));

                present += !!text;
                right += streq(text, drop_in_text(arena, *manager, target));
        }
        return (Reading){ .value = present == 0 ? "no" : right == host->link_managers.n ? "yes" : "partly" };
}

static void takeover_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = host_link(host, step->target);

        /* Both managers read other characters as patterns or separators. */
        if (strspn(step->target, PLAIN_CHARACTERS) != strlen(step->target))
                step_refuse(
                        step, plan,
                        "a link can be taken over only if its name has just letters, digits, '.', '_' and '-'");
        if (link && link->manager)
                step_disturb_target(step, plan, host);
}

static int takeover_set(const Host *host, const char *target, const char *value, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        int r = 0;

        FOREACH(manager, host->link_managers.items, host->link_managers.n)
                if (r >= 0)
                        r = drop_in_set(drop_in_path(arena, *manager, target),
                                        streq(value, "yes") ? drop_in_text(arena, *manager, target) : NULL,
                                        error);
        return r;
}

static void takeover_finish(const Host *host, Attempt *attempts, size_t n) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings released = {};
        Error error;

        FOREACH(attempt, attempts, n)
                if (attempt->result >= 0 && streq(attempt->to, "yes"))
                        strings_add(arena, &released, attempt->target);

        attempts_fail(attempts, n, link_managers_reload(host, &released, &error), &error);
}

const Kind takeover_kind = {
        .name = "takeover",
        .flags = KIND_RESHAPES | KIND_SLOW | KIND_PERSISTENT | KIND_STAGED,
        .origin = "no",
        .want_for = takeover_want,
        .get = takeover_get,
        .assess = takeover_assess,
        .set = takeover_set,
        .finish = takeover_finish,
};
