/* SPDX-License-Identifier: MIT */

/* (ethtool, eth1/rx_ring) → 8192
 * (ethtool, eth1/features.rx-lro) → off
 * (ethtool, eth1/speed) → 400G, autoneg off */

#include "host/ethtool.h"
#include "base/ascii.h"
#include "host/observe.h"
#include "model/driver.h"
#include "model/keys.h"
#include "model/units.h"
#include "plan/step.h"

/* The short names that `ethtool -K` takes, where one stands for a single feature. */
static const NamedValue short_names[] = {
        { "lro", "rx-lro" },
        { "gro", "rx-gro" },
        { "gso", "tx-generic-segmentation" },
        { "tso", "tx-tcp-segmentation" },
        { "sg", "tx-scatter-gather" },
        { "rx", "rx-checksum" },
        { "rxvlan", "rx-vlan-hw-parse" },
        { "txvlan", "tx-vlan-hw-insert" },
        { "ntuple", "rx-ntuple-filter" },
        { "rxhash", "rx-hashing" },
};

static void want_on(Wants *w, const Attachment *at, const char *link, const char *name, const char *value,
                    const char *obstacle) {
        want_or_object(w, at, arena_printf(w->arena, "%s/%s", link, name), value, obstacle);
}

static uint32_t round_ring(const Driver *driver, uint32_t size) {
        uint32_t step = driver->ring_step ?: 1;

        if (driver->habits & HABIT_RINGS_DOUBLE)
                while (step < size)
                        step *= 2;
        return (size + step - 1) / step * step;
}

static void want_number(Wants *w, const Attachment *at, const char *link, const char *name,
                        uint32_t number) {
        const Link *found = host_link(w->host, link);
        const char *limit = link_value(found, arena_printf(w->arena, "%s_max", name));

        if (endswith(name, "_ring"))
                number = round_ring(driver_of_link(w->host, found), number);
        want_on(w, at, link, name, number_text(w->arena, number),
                limit && number > text_number(limit)
                        ? arena_printf(w->arena, "%s takes at most %s, not %u", link, limit, number)
                        : NULL);
}

/* Drivers spell their flags with either '_' or '-'. */
static const char *find_switch(const Link *link, const char *list, const char *name, Arena *arena) {
        char *dashed = arena_strdup(arena, name);

        for (char *p = dashed; *p; p++)
                *p = (char) (*p == '_' ? '-' : ascii_lower(*p));
        if (streq(list, "features"))
                return named_value_find(short_names, ELEMENTSOF(short_names), dashed) ?: dashed;
        return link_switch(link, list, dashed) ? dashed : name;
}

static void want_switches(Wants *w, const Attachment *at, const char *link, const char *list,
                          const char *text) {
        const Link *found = host_link(w->host, link);
        Strings fixed = strings_split(
                w->arena, link_value(found, arena_printf(w->arena, "fixed_%s", list)) ?: "", " ");
        Strings words = strings_split(w->arena, text, " =");

        for (size_t i = 0; i + 1 < words.n; i += 2) {
                const char *name = find_switch(found, list, words.items[i], w->arena);

                want_on(w, at, link, arena_printf(w->arena, "%s.%s", list, name), words.items[i + 1],
                        strings_contain(&fixed, name) ? arena_printf(w->arena, "it is fixed on %s", link)
                                                      : NULL);
        }
}

static const char *find_speed_obstacle(const Link *link, const char *speed, Arena *arena) {
        Strings modes = strings_split(arena, link_value(link, "modes") ?: "", " "), speeds = {};

        FOREACH(mode, modes.items, modes.n)
                strings_add(arena, &speeds, arena_strdup(arena, SPEED_TEXT((int32_t) text_number(*mode))));
        strings_sort(&speeds);
        if (!speed || speeds.n == 0 || strings_contain(&speeds, speed))
                return NULL;
        return arena_printf(arena, "%s has only %s, not %s", link->name, strings_join(arena, &speeds, ", "),
                            speed);
}

static void want_speed(Wants *w, const Attachment *at, const char *link) {
        const char *speed = network_value(at->network, "ethtool.speed");
        int32_t autoneg = network_number(at->network, "ethtool.autoneg");

        if (!speed && autoneg < 0)
                return;

        const LedgerEntry *entry = ledger_find(w->ledger, &ethtool_kind,
                                               arena_printf(w->arena, "%s/speed", link));
        const char *found = (entry ? entry->found : link_value(host_link(w->host, link), "speed"))
                                    ?: "any, autoneg on";
        bool was_on = endswith(found, " on");

        /* virtio learns its speed when it first comes up. Only then is there one to put back. */
        if (!entry && streq(found, "any, autoneg off") && !host_link(w->host, link)->up)
                return;

        want_on(w, at, link, "speed",
                !speed && was_on ? found
                                 : arena_printf(w->arena, "%s, autoneg %s", speed ?: "any",
                                                (autoneg < 0 ? was_on : autoneg) ? "on" : "off"),
                find_speed_obstacle(host_link(w->host, link), speed, w->arena));
}

static void want_on_link(Wants *w, const Attachment *at, const char *link) {
        want_speed(w, at, link);

        FOREACH(given, at->network->values, at->network->n_values) {
                const char *name = startswith(given->name, "ethtool.");

                if (!name || streq(name, "speed") || streq(name, "autoneg"))
                        continue;

                KeyType type = key_find(network_keys, given->name)->type;
                if (type == KEY_INTEGER)
                        want_number(w, at, link, name, text_number(given->value));
                else if (type == KEY_SWITCHES)
                        want_switches(w, at, link, name, given->value);
                else
                        want_on(w, at, link, name,
                                type != KEY_BOOLEAN         ? given->value
                                : text_number(given->value) ? "on"
                                                            : "off",
                                NULL);
        }
}

static void ethtool_want(Wants *w, const Attachment *at) {
        Strings links = attachment_cabled_links(at, w->arena);

        FOREACH(link, links.items, links.n)
                want_on_link(w, at, *link);
}

static Reading ethtool_get(const Host *host, const char *target, Arena *arena) {
        const char *name = target_split(target).rest, *feature = startswith(name, "features."),
                   *bit = feature ?: startswith(name, "flags.");
        const Link *link = target_link(host, target);

        if (!bit || !link)
                return reading_of_value(host, target, name, name, arena);

        const char *value = link_switch(link, feature ? "features" : "flags", bit);
        return value ? reading_on_link(link, value)
                     : reading_unavailable(arena, "%s has no such %s; `ethtool %s %s` lists them",
                                           link->name, feature ? "feature" : "flag",
                                           feature ? "-k" : "--show-priv-flags", link->name);
}

static void ethtool_assess(Step *step, const Plan *plan, const Host *host) {
        TargetParts parts = target_split(step->target);

        if (!startswith(parts.rest, "coalesce.") ||
            (driver_of_link(host, host_link(host, parts.head))->habits & HABIT_COALESCING_REOPENS))
                step_disturb(step, plan, parts.head);
        if (startswith(parts.rest, "features."))
                step->if_lost =
                        "the kernel keeps a feature off while one that it needs is off, or one that excludes it is on";
}

static int set_value(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = target_link(host, target);
        const char *busy = driver_of_link(host, link)->channels_busy;
        int r;

        r = ethtool_set(link, target_split(target).rest, value, error);
        return r == -EBUSY && busy && endswith(target, "/channels") ? error_set(error, r, "%s", busy) : r;
}

/* A driver may take seconds to build its queues anew. `expect` needs the same observations. */
const Kind ethtool_kind = {
        .name = "ethtool",
        .flags = KIND_ON_LINK | KIND_CHECKED | KIND_SLOW,
        .needs = OBSERVE_ETHTOOL,
        .keys = { "ethtool", "expect" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "tuning.mismatch",
        .title = "the value",
        .want_for = ethtool_want,
        .get = ethtool_get,

        .assess = ethtool_assess,
        .set = set_value,
};
