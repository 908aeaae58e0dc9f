/* SPDX-License-Identifier: MIT */

/* (takeover, eth0) → yes
 *
 * The files are in /etc, so that at the next boot the managers never touch the link. */

#include "kinds/takeover.h"
#include "host/drop-in.h"
#include "host/services.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

static const char *drop_in_path(Arena *arena, const char *manager, const char *link) {
        if (streq(manager, NETWORKD))
                return arena_printf(arena, DROP_IN_NETWORKD "/" DROP_IN_FIRST "%s.network", link);

        return arena_printf(arena, DROP_IN_NM "/" DROP_IN_LAST "%s.conf", link);
}

static const char *released_path(Arena *arena, const char *link) {
        return arena_printf(arena, DROP_IN_NM "/" DROP_IN_FIRST "%s.conf", link);
}

static bool has_released_drop_in(const Host *host, const char *link, Arena *arena) {
        return named_value_find(host->drop_ins, host->n_drop_ins, released_path(arena, link));
}

static const char *drop_in_text(Arena *arena, const char *manager, const char *link) {
        if (streq(manager, NETWORKD))
                return arena_printf(arena, DROP_IN_HEADER "[Match]\nName=%s\n\n[Link]\nUnmanaged=yes\n",
                                    link);

        return arena_printf(arena, DROP_IN_HEADER "[keyfile]\nunmanaged-devices+=interface-name:=%s\n",
                            link);
}

static Strings list_links(const Attachment *at, Arena *arena) {
        Strings names = {};

        /* A member that is not found yet goes by its PCI address or MAC. */
        FOREACH(member, at->members.items, at->members.n)
                if (!strchr(*member, ':'))
                        strings_add(arena, &names, *member);
        strings_add(arena, &names, at->trunk);
        strings_add(arena, &names, at->base);
        strings_add(arena, &names, at->netdev);
        return names;
}

/* No drop-in makes ifupdown leave a link alone, and its files are not rdmad's to edit. */
static const char *explain_ifupdown(const Host *host, const char *link, Arena *arena) {
        const char *file = named_value_find(host->ifupdown, host->n_ifupdown, link);

        if (!file)
                return NULL;

        return arena_printf(
                arena,
                "ifupdown manages %s, and takeover = true cannot take a link from it; run ifdown and remove %s from %s, or set manage = \"rdma\" to leave its links and addresses alone",
                link, link, file);
}

const char *step_find_ifupdown(const Step *step, const Host *host, Arena *arena) {
        return step->setting && (step->kind->flags & KIND_ON_LINK) && step->kind->manage == MANAGE_ALL
                       ? explain_ifupdown(host, target_split(step->target).head, arena)
                       : NULL;
}

static bool is_taken_over(const Wants *w, const Link *link) {
        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                Strings names = at->base && at->network->takeover ? list_links(at, w->arena) : (Strings){};

                if (strings_contain(&names, link->name))
                        return true;
        }
        return false;
}

/* systemd-networkd-wait-online needs at least one link that networkd has brought online. */
static bool fails_wait_online(const Wants *w) {
        return w->host->boot_awaits_networkd &&
               !FIND(link, w->host->links, w->host->n_links,
                     link->required_for_online && link->carrier && !is_taken_over(w, link));
}

static void takeover_want(Wants *w, const Attachment *at) {
        Strings names = list_links(at, w->arena);

        if (at->network->manage == MANAGE_ALL)
                FOREACH(name, names.items, names.n) {
                        const char *reason = explain_ifupdown(w->host, *name, w->arena);

                        if (reason)
                                plan_object(w->plan, false, "%s", reason);
                }

        if (!at->network->takeover || w->host->link_managers.n == 0)
                return;

        FOREACH(name, names.items, names.n)
                want(w, at, *name, "yes")->is_precaution = has_released_drop_in(w->host, *name, w->arena);

        if (fails_wait_online(w))
                strings_add(w->arena, &w->plan->warnings,
                            "takeover leaves " NETWORKD " no link to bring online, so " WAIT_ONLINE
                            " will hold up each boot and then fail; run systemctl mask " WAIT_ONLINE);
}

static Reading takeover_get(const Host *host, const char *target, Arena *arena) {
        size_t present = 0, right = 0;

        FOREACH(manager, host->link_managers.items, host->link_managers.n) {
                const char *text = named_value_find(host->drop_ins, host->n_drop_ins,
                                                    drop_in_path(arena, *manager, target));

                present += !!text;
                right += streq(text, drop_in_text(arena, *manager, target));
        }
        if (has_released_drop_in(host, target, arena))
                return (Reading){ .value = "partly" };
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
                step_disturb(step, plan, step->target);
}

static int takeover_set(const Host *host, const char *target, const char *value, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        int r = 0;

        FOREACH(manager, host->link_managers.items, host->link_managers.n)
                if (r >= 0)
                        r = drop_in_set(drop_in_path(arena, *manager, target),
                                        streq(value, "yes") ? drop_in_text(arena, *manager, target) : NULL,
                                        error);
        if (r >= 0 && strings_contain(&host->link_managers, NETWORK_MANAGER))
                r = drop_in_set(released_path(arena, target), NULL, error);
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
        .flags = KIND_RESHAPES | KIND_SLOW | KIND_PERSISTENT | KIND_STAGED | KIND_FREES_LINK,
        .restore_to = "no",
        .disturbs = DISTURBS_ASSESSED,
        .want_for = takeover_want,
        .get = takeover_get,
        .assess = takeover_assess,
        .set = takeover_set,
        .finish = takeover_finish,
};
