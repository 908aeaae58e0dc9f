/* SPDX-License-Identifier: MIT */

#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "model/units.h"

/* The number at the start, times 1000; and what follows it. */
static int32_t parse_thousandths(const char *text, const char **ret_unit) {
        size_t length = strspn(text, DIGITS ".");
        char *end;
        double number = strtod(text, &end);

        *ret_unit = text + length + strspn(text + length, " ");
        return end == text + length && number >= 0.001 && number < 1e6 ? (int32_t) (number * 1000 + 0.5)
                                                                       : -EINVAL;
}

int32_t speed_parse(const char *text) {
        static const char *const tails[] = { "", "b", "b/s", "bit/s", "bps", "bE", "b/sec" };
        const char *unit;
        int32_t number = parse_thousandths(text, &unit);

        if (number < 0 || unit[0] == '\0' ||
            !FIND(tail, tails, ELEMENTSOF(tails), strcaseeq(unit + 1, *tail)) || streq(unit + 1, "B/s"))
                return -EINVAL;
        if (ascii_lower(unit[0]) == 'm')
                return number % 1000 == 0 ? number / 1000 : -EINVAL;
        return ascii_lower(unit[0]) == 'g' ? number : -EINVAL;
}

ShortText speed_to_text(int32_t mbps) {
        ShortText t;

        snprintf(t.text, sizeof(t.text), "%.9gG", mbps / 1000.0);
        return t;
}

int32_t transfer_rate_parse(const char *text) {
        const char *unit;
        int32_t number = parse_thousandths(text, &unit);

        return strcaseeq(unit, "GT/s") || streq(unit, "GT/s PCIe") ? number : -EINVAL;
}

int version_compare(const char *version, const char *bound) {
        while (ascii_is_digit(*bound)) {
                char *version_end, *bound_end;
                unsigned long have = strtoul(version, &version_end, 10),
                              want = strtoul(bound, &bound_end, 10);

                if (have != want)
                        return have < want ? -1 : 1;
                version = *version_end == '.' ? version_end + 1 : "";
                bound = bound_end + (*bound_end == '.');
        }
        return 0;
}

static const char *demand_bound(const char *demand) {
        demand += demand[0] == '<' || demand[0] == '>';
        demand += demand[0] == '=';
        return demand + strspn(demand, " ");
}

bool version_demand_is_valid(const char *demand) {
        const char *bound = demand_bound(demand);

        return ascii_is_digit(bound[0]) && consists_of(bound, DIGITS ".") && !strstr(bound, "..") &&
               !endswith(bound, ".");
}

bool version_meets(const char *version, const char *demand) {
        int order = version_compare(version, demand_bound(demand));

        if (order == 0)
                return strchr(demand, '=') || ascii_is_digit(demand[0]);
        return demand[0] == (order < 0 ? '<' : '>');
}

Cpus cpus_parse(const char *text, Arena *arena) {
        Strings ranges = strings_split(arena, text ?: "", ", ");
        bool listed[CPUS_MAX] = {};
        Cpus cpus = {};

        FOREACH(range, ranges.items, ranges.n) {
                const char *dash = strchr(*range, '-');
                uint64_t first, last;

                if (parse_unsigned(arena_strndup(arena, *range, strcspn(*range, "-")), CPUS_MAX - 1,
                                   &first) < 0 ||
                    parse_unsigned(dash ? dash + 1 : *range, CPUS_MAX - 1, &last) < 0 || last < first)
                        return cpus;
                memset(&listed[first], true, last - first + 1);
        }

        for (uint32_t cpu = 0; cpu < CPUS_MAX; cpu++)
                if (listed[cpu])
                        *LIST_APPEND(arena, &cpus) = cpu;
        return cpus;
}

const char *cpus_to_text(const Cpus *cpus, Arena *arena) {
        Strings ranges = {};

        for (size_t first = 0, last; first < cpus->n; first = last + 1) {
                for (last = first; last + 1 < cpus->n && cpus->items[last + 1] == cpus->items[last] + 1;)
                        last++;
                *LIST_APPEND(arena, &ranges) = last > first
                                                       ? arena_printf(arena, "%u-%u", cpus->items[first],
                                                                      cpus->items[last])
                                                       : arena_printf(arena, "%u", cpus->items[first]);
        }
        return strings_join(arena, &ranges, ",");
}

bool cpus_contain(const Cpus *cpus, uint32_t cpu) {
        return FIND(each, cpus->items, cpus->n, *each == cpu);
}
