/* SPDX-License-Identifier: MIT */

#include <stdlib.h>

#include "model/ets.h"

const char *priorities_to_text(unsigned mask, Arena *arena) {
        Strings numbers = {};

        for (unsigned priority = 0; priority < PRIORITIES; priority++)
                if (mask & 1U << priority)
                        strings_addf(arena, &numbers, "%u", priority);
        return strings_join(arena, &numbers, ",");
}

uint8_t priorities_from_text(const char *text) {
        unsigned mask = 0;

        for (; *text && *text != ':'; text++)
                if (*text >= '0' && *text < '0' + PRIORITIES)
                        mask |= 1U << (*text - '0');
        return (uint8_t) mask;
}

unsigned ets_classes_of(const Ets *ets, unsigned priorities) {
        unsigned classes = 0;

        for (unsigned priority = 0; priority < PRIORITIES; priority++)
                if (priorities & 1U << priority && ets->class_of[priority] < PRIORITIES)
                        classes |= 1U << ets->class_of[priority];
        return classes;
}

const char *ets_to_text(const Ets *ets, Arena *arena) {
        Strings classes = {};
        size_t used = 1;

        for (unsigned class = 0; class < PRIORITIES; class ++) {
                unsigned mask = 0, algorithm = ets->algorithm[class];

                for (unsigned priority = 0; priority < PRIORITIES; priority++)
                        mask |= (unsigned) (ets->class_of[priority] == class) << priority;
                if (mask != 0 || algorithm != ETS_STRICT)
                        used = class + 1;

                *LIST_APPEND(arena, &classes) = arena_printf(
                        arena, "%s:%s", mask != 0 ? priorities_to_text(mask, arena) : "-",
                        algorithm == ETS_SHARED   ? arena_printf(arena, "%u%%", ets->percent[class])
                        : algorithm == ETS_STRICT ? "strict"
                        : algorithm == ETS_SHAPED ? "shaped"
                                                  : "vendor");
        }

        classes.n = used;
        return strings_join(arena, &classes, " ");
}

Ets ets_from_text(const char *text) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings classes = strings_split(arena, text, " ");
        Ets ets = {};

        for (size_t class = 0; class < MIN(classes.n, PRIORITIES); class ++) {
                const char *word = classes.items[class], *share = strchrnul(word, ':');

                for (unsigned priority = 0; priority < PRIORITIES; priority++)
                        if (priorities_from_text(word) & 1U << priority)
                                ets.class_of[priority] = (uint8_t) class;

                ets.algorithm[class] = endswith(share, "%")      ? ETS_SHARED
                                       : streq(share, ":vendor") ? ETS_VENDOR
                                       : streq(share, ":shaped") ? ETS_SHAPED
                                                                 : ETS_STRICT;
                ets.percent[class] = *share ? (uint8_t) strtoul(share + 1, NULL, 10) : 0;
        }
        return ets;
}
