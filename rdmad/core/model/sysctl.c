/* SPDX-License-Identifier: MIT */

#include <fnmatch.h>

#include "base/ascii.h"
#include "model/sysctl.h"

#define LIST_BITS (UINT16_MAX + 1)

/* Pairs in which a write to either sets the other to 0. From Linux's mm/page-writeback.c and mm/util.c. */
static const struct Twins {
        const char *amount, *ratio, *default_ratio;
} twins[] = {
        { "vm.dirty_bytes", "vm.dirty_ratio", "20" },
        { "vm.dirty_background_bytes", "vm.dirty_background_ratio", "10" },
        { "vm.overcommit_kbytes", "vm.overcommit_ratio", "50" },
};

/* Two names for one variable. */
static const struct Alias {
        const char *name, *other;
} aliases[] = {
        { "net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding" },
        { "net.nf_conntrack_max", "net.netfilter.nf_conntrack_max" },
};

/* Sysctls whose write changes others. From devinet.c, addrconf.c, route.c, neighbour.c and tcp_cong.c. */
static const struct Effect {
        const char *cause;
        const char *effect; /* without a dot, it is beside the cause */
} effects[] = {
        { "net.ipv4.conf.all.forwarding", "net.ipv4.conf.*.forwarding" },
        { "net.ipv4.conf.all.forwarding", "net.ipv4.conf.all.accept_redirects" },
        { "net.ipv6.conf.all.forwarding", "net.ipv6.conf.*.forwarding" },
        { "net.ipv6.conf.all.disable_ipv6", "net.ipv6.conf.*.disable_ipv6" },
        { "net.ipv6.conf.all.addr_gen_mode", "net.ipv6.conf.*.addr_gen_mode" },
        { "net.ipv6.conf.all.ignore_routes_with_linkdown", "net.ipv6.conf.*.ignore_routes_with_linkdown" },
        { "net.ipv4.tcp_congestion_control", "tcp_allowed_congestion_control" },
        /* The same variable in a finer unit, which putting the coarse one back would leave rounded. */
        { "net.ipv?.neigh.*.base_reachable_time", "base_reachable_time_ms" },
        { "net.ipv?.neigh.*.retrans_time", "retrans_time_ms" },
        { "net.ipv?.neigh.*.unres_qlen", "unres_qlen_bytes" },
        { "net.ipv?.route.gc_min_interval", "gc_min_interval_ms" },
};

static const char *find_twin(const char *name) {
        FOREACH(pair, twins, ELEMENTSOF(twins))
                if (streq(name, pair->amount) || streq(name, pair->ratio))
                        return streq(name, pair->amount) ? pair->ratio : pair->amount;
        return NULL;
}

static const char *find_alias(const char *name) {
        FOREACH(alias, aliases, ELEMENTSOF(aliases))
                if (streq(name, alias->name) || streq(name, alias->other))
                        return streq(name, alias->name) ? alias->other : alias->name;
        return NULL;
}

/* Takes a decimal, octal or hexadecimal number, as in C, and moves `s` past it. */
static bool take_number(const char **s, uint64_t *ret) {
        char *end;

        if (!ascii_is_digit(**s))
                return false;

        errno = 0;
        *ret = strtoull(*s, &end, 0);
        *s = end;
        return errno == 0;
}

static bool take_character(const char **s, char c) {
        if (**s != c)
                return false;

        (*s)++;
        return true;
}

/* The kernel leaves the rest of a vector alone, and passes over numbers that it has no place for. */
static bool numbers_agree(const char *a, const char *b) {
        for (;;) {
                bool a_negative = take_character(&a, '-'), b_negative = take_character(&b, '-');
                uint64_t x, y;

                if (!take_number(&a, &x) || !take_number(&b, &y) || x != y ||
                    (x != 0 && a_negative != b_negative) || !strchr(" ", *a) || !strchr(" ", *b))
                        return false;
                if (!take_character(&a, ' ') || !take_character(&b, ' '))
                        return true;
        }
}

/* "8080,9000-9010" */
static bool parse_list(const char *s, uint8_t bits[static LIST_BITS / 8]) {
        while (*s) {
                uint64_t first, last;

                if (!take_number(&s, &first))
                        return false;

                last = first;
                if ((take_character(&s, '-') && !take_number(&s, &last)) || first > last ||
                    last >= LIST_BITS || (*s && !take_character(&s, ',')))
                        return false;

                for (uint64_t i = first; i <= last; i++)
                        bits[i / 8] |= 1U << (i % 8);
        }
        return true;
}

static bool lists_agree(const char *a, const char *b) {
        uint8_t x[LIST_BITS / 8] = {}, y[LIST_BITS / 8] = {};

        return parse_list(a, x) && parse_list(b, y) && memcmp(x, y, sizeof(x)) == 0;
}

static bool values_agree(const char *name, const char *a, const char *b) {
        if (streq(a, b))
                return true;
        if (endswith(name, ".ip_local_reserved_ports") || endswith(name, ".icmp.ratemask"))
                return lists_agree(a, b);

        /* A set of CPUs is hexadecimal even where it looks decimal. */
        return !endswith(name, "_cpu_bitmap") && !endswith(name, ".rps_default_mask") && numbers_agree(a, b);
}

bool sysctl_holds(const Host *host, const NamedValue *assignment) {
        _cleanup_free_ char *written = xasprintf("%s=%s", assignment->name, assignment->value);
        const char *value = named_value_find(host->sysctl, host->n_sysctl, assignment->name);

        return value && (values_agree(assignment->name, value, assignment->value) ||
                         streq(value, named_value_find(host->spellings, host->n_spellings, written)));
}

bool sysctls_contradict(const NamedValue *a, const NamedValue *b) {
        if (streq(find_twin(a->name), b->name))
                return !numbers_agree(a->value, "0") && !numbers_agree(b->value, "0");

        return streq(find_alias(a->name), b->name) && !values_agree(a->name, a->value, b->value);
}

double sysctl_memory_taken(const Host *host, const NamedValue *assignment) {
        const char *from = named_value_find(host->sysctl, host->n_sysctl, assignment->name),
                   *to = assignment->value;
        uint64_t old, new;

        if (!streq(assignment->name, "vm.min_free_kbytes") || !from || !take_number(&from, &old) ||
            !take_number(&to, &new) || new <= old)
                return 0;

        /* The kernel reclaims memory until 1.5 times this much is free. */
        return (double) (new - old) * 1024 * 1.5;
}

Strings sysctl_list_effects(const char *name, Arena *arena) {
        const char *alias = find_alias(name), *other = alias ?: find_twin(name);
        Strings names = {};

        if (other)
                strings_add(arena, &names, other);

        FOREACH(row, effects, ELEMENTSOF(effects))
                if (fnmatch(row->cause, name, 0) == 0 || streq(row->cause, alias))
                        strings_add(arena, &names,
                                    strchr(row->effect, '.')
                                            ? row->effect
                                            : arena_printf(arena, "%.*s.%s",
                                                           (int) (strrchr(name, '.') - name), name,
                                                           row->effect));
        return names;
}

NamedValue sysctl_find_write(NamedValue assignment) {
        FOREACH(pair, twins, ELEMENTSOF(twins))
                if (streq(assignment.name, pair->amount) && numbers_agree(assignment.value, "0"))
                        return (NamedValue){ pair->ratio, pair->default_ratio };
        return assignment;
}
