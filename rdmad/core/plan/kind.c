/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <stdio.h>

#include "plan/kind.h"

const Kind *kind_find(const char *name) {
        FOREACH(kind, kinds, n_kinds)
                if (streq((*kind)->name, name))
                        return *kind;
        return NULL;
}

bool kind_equal(const Kind *kind, const char *have, const char *want) {
        return have && (kind->equal ? kind->equal(have, want) : streq(have, want));
}

TargetParts target_split(const char *target) {
        size_t n = strcspn(target, "/");
        TargetParts parts = { .rest = target + n + (target[n] == '/') };

        snprintf(parts.head, sizeof(parts.head), "%.*s", (int) n, target);
        return parts;
}

const Link *target_link(const Host *host, const char *target) {
        return host_link(host, target_split(target).head);
}

Reading reading_on_link(const Link *link, const char *value) {
        return (Reading){ .value = value, .instance = link->ifindex };
}

Reading reading_of_value(const Host *host, const char *target, const char *name, const char *lacking,
                         Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);
        if (!link_value(link, name))
                return reading_unavailable(arena, "the driver of %s, or this kernel, has no %s", link->name,
                                           lacking);
        return reading_on_link(link, link_value(link, name));
}

Reading reading_without_link(const char *target, Arena *arena) {
        return reading_unavailable(arena, "there is no link %s", target_split(target).head);
}

Reading reading_unavailable(Arena *arena, const char *format, ...) {
        Reading reading = { .why = ARENA_FORMAT(arena, format) };
        return reading;
}

const char *number_text(Arena *arena, int64_t number) {
        return arena_printf(arena, "%" PRIi64, number);
}

uint32_t text_number(const char *text) {
        return (uint32_t) strtoul(text, NULL, 10);
}

Strings attempts_list_heads(const Attempt *attempts, size_t n, Arena *arena) {
        Strings heads = {};

        FOREACH(attempt, attempts, n)
                strings_add(arena, &heads, arena_strdup(arena, target_split(attempt->target).head));
        return heads;
}

void attempts_fail(Attempt *attempts, size_t n, int result, const Error *error) {
        if (result < 0)
                FOREACH(attempt, attempts, n)
                        if (attempt->result >= 0) {
                                attempt->result = result;
                                attempt->error = *error;
                        }
}
