/* SPDX-License-Identifier: MIT */

#include <limits.h>

#include "base/ascii.h"
#include "config/knobs.h"
#include "config/system.h"

/* A unit's drop-in directory is its name and ".d". */
#define UNIT_NAME_MAX (NAME_MAX - 2U)
#define MODULE_NAME_MAX 55U
#define SYSCTL_TEXT_MAX 255U

#define HUGEPAGE_SIZE_MIN (UINT64_C(64) << 10)
#define HUGEPAGE_SIZE_MAX (UINT64_C(16) << 30)
#define HUGEPAGE_POOL_MAX (UINT64_C(1) << 50)
#define NUMA_NODE_MAX 1023

static bool unit_name_is_valid(const char *name) {
        return ascii_is_alphanumeric(name[0]) && consists_of(name, ALPHANUMERICS ":_.@-") &&
               !strstr(name, "..") && strchr(name, '@') == strrchr(name, '@') &&
               strlen(name) <= UNIT_NAME_MAX;
}

static const char *read_unit(Reader *reader, const Value *value) {
        const Words *other_types = WORDS(".socket", ".target", ".device", ".mount", ".automount", ".swap",
                                         ".timer", ".path", ".slice", ".scope");
        const char *s = read_string(reader, value);

        if (!s)
                return NULL;

        const char *suffix = strrchr(s, '.');
        size_t length = strcaseeq(suffix, ".service") ? (size_t) (suffix - s) : strlen(s);
        const char *name = arena_printf(reader->arena, "%.*s.service", (int) length, s);

        if (word_find(other_types, suffix) >= 0 || !unit_name_is_valid(name))
                reader_fail_expected(reader, value,
                                     "the name of a service, such as \"slurmd\" or \"worker@.service\"");
        return name;
}

static uint64_t read_memlock_limit(Reader *reader, const Value *value) {
        Nearest nearest = { .typed = value->type == VALUE_STRING ? value->string : "" };

        if (word_find(WORDS("unlimited", "infinity"), nearest.typed) >= 0)
                return MEMLOCK_UNLIMITED;

        nearest_offer(&nearest, "unlimited");
        if (nearest.word)
                reader_fail_unknown(reader, value->at, "limit", nearest, NULL);

        /* limits.conf counts in KiB, and logins must get the same limit as services. */
        uint64_t limit = read_size(reader, value);
        if (limit % 1024 != 0)
                reader_fail_expected(reader, value, "a multiple of 1024 bytes, such as \"64M\"");
        return limit;
}

void read_memlock(Reader *reader, const Value *group, Spec *spec) {
        const Value *limit = value_member(group, "limit"), *units = value_member(group, "units");
        MemlockSpec *memlock = &spec->memlock;

        if (!read_group(reader, group, WORDS("limit", "units")))
                return;

        if (!memlock->wanted)
                *memlock = (MemlockSpec){ .wanted = true, .limit = MEMLOCK_UNLIMITED };
        if (limit)
                memlock->limit = read_memlock_limit(reader, limit);
        if (!read_list(reader, units, LIST_ENTRIES_MAX))
                return;

        memlock->units = (Strings){};
        VALUE_FOREACH(entry, units)
                strings_add(reader->arena, &memlock->units, read_unit(reader, entry));
}

static bool pool_lists_node(const HugepagesSpec *pool, uint32_t node) {
        return FIND(listed, pool->nodes, pool->n_nodes, *listed == node);
}

static NumaChoice read_numa(Reader *reader, const Value *value, HugepagesSpec *pool) {
        if (!value || value->type == VALUE_STRING)
                return (NumaChoice) read_word(reader, value, WORDS(NULL, "each", "nic"), NUMA_SPREAD);

        if (value->type != VALUE_LIST || value->n == 0)
                reader_fail_expected(reader, value,
                                     "\"each\", \"nic\" or a list of NUMA nodes such as [0, 1]");
        else if (read_list(reader, value, LIST_ENTRIES_MAX))
                VALUE_FOREACH(entry, value) {
                        uint32_t node = (uint32_t) read_integer(reader, entry, 0, NUMA_NODE_MAX, 0);

                        if (!pool_lists_node(pool, node))
                                *ARENA_APPEND(reader->arena, pool->nodes, pool->n_nodes) = node;
                }
        return NUMA_LISTED;
}

static bool read_pool(Reader *reader, const Value *group, HugepagesSpec *pool) {
        if (!read_group(reader, group, WORDS("size", "count", "numa")))
                return false;

        const Value *size = read_required(reader, group, "size");
        pool->size = read_size(reader, size);
        pool->count = (uint32_t) read_integer(reader, read_required(reader, group, "count"), 0, INT32_MAX,
                                              0);
        pool->numa = read_numa(reader, value_member(group, "numa"), pool);
        if (reader->failed)
                return false;

        if (pool->size < HUGEPAGE_SIZE_MIN || pool->size > HUGEPAGE_SIZE_MAX ||
            (pool->size & (pool->size - 1)) != 0)
                return reader_fail_expected(reader, size,
                                            "a power of two from 64K to 16G, such as \"2M\" or \"1G\"");
        if (pool->count > HUGEPAGE_POOL_MAX / pool->size)
                return reader_fail(reader, group,
                                   "%u pages of %s are more than the limit of %s; \"count\" is in pages",
                                   pool->count, SIZE_TEXT(pool->size), SIZE_TEXT(HUGEPAGE_POOL_MAX));
        return true;
}

static bool pools_overlap(const HugepagesSpec *a, const HugepagesSpec *b) {
        if (a->size != b->size)
                return false;

        return a->numa != NUMA_LISTED || b->numa != NUMA_LISTED ||
               FIND(node, a->nodes, a->n_nodes, pool_lists_node(b, *node));
}

void read_hugepages(Reader *reader, const Value *list, Spec *spec) {
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->n_hugepages = 0;
        VALUE_FOREACH(entry, list) {
                HugepagesSpec pool = {};

                if (!read_pool(reader, entry, &pool))
                        return;

                FOREACH(other, spec->hugepages, spec->n_hugepages)
                        if (pools_overlap(other, &pool))
                                reader_fail(
                                        reader, entry,
                                        "pages of %s are asked for twice; entries of one size must list different NUMA nodes",
                                        SIZE_TEXT(pool.size));

                *ARENA_APPEND(reader->arena, spec->hugepages, spec->n_hugepages) = pool;
        }
}

static bool check_sysctl_name(Reader *reader, const Value *value, const char *name) {
        static const char *const in_kernel[] = { "kernel.shmmax", "kernel.shmall", "kernel.shmmni",
                                                 "kernel.numa_balancing" };
        Nearest nearest = { .typed = name };

        /* The name becomes a path below /proc/sys. */
        if (!name_is_valid(name, SYSCTL_TEXT_MAX) || strstr(name, "..") || endswith(name, "."))
                return reader_fail(reader, value,
                                   "\"%s\" is not a sysctl name, which is words joined by single dots",
                                   EXCERPT(name));
        if (startswith(name, "vm.nr_hugepages"))
                return reader_fail(reader, value, "use \"hugepages\" in place of %s", EXCERPT(name));
        if (startswith(name, "net.") || startswith(name, "vm."))
                return true;

        FOREACH(allowed, in_kernel, ELEMENTSOF(in_kernel)) {
                if (streq(*allowed, name))
                        return true;
                nearest_offer(&nearest, *allowed);
        }

        /* All these names start alike, so a looser match would suggest one for most of kernel.*. */
        if (nearest.word && nearest.distance <= 1)
                return reader_fail_unknown(reader, value->at, "sysctl", nearest, NULL);
        return reader_fail(reader, value,
                           "rdmad cannot set %s: its sandbox allows only net.*, vm.*, %s, %s, %s and %s",
                           EXCERPT(name), in_kernel[0], in_kernel[1], in_kernel[2], in_kernel[3]);
}

static bool read_sysctl_entry(Reader *reader, const Value *value, NamedValue *ret) {
        if (!read_assignment(reader, value, "kernel.shmmax=68719476736", ret) ||
            !check_sysctl_name(reader, value, ret->name))
                return false;

        Strings words = strings_split(reader->arena, ret->value, " \t");
        ret->value = strings_join(reader->arena, &words, " ");

        if (!consists_of(ret->value, ALPHANUMERICS " ,.:_+-") || strlen(ret->value) > SYSCTL_TEXT_MAX)
                return reader_fail(reader, value,
                                   "the value of %s must be up to %u letters, digits, blanks and ,.:_+-",
                                   EXCERPT(ret->name), SYSCTL_TEXT_MAX);
        return true;
}

void read_sysctl(Reader *reader, const Value *list, Spec *spec) {
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->n_sysctl = 0;
        VALUE_FOREACH(entry, list) {
                NamedValue knob = {};

                if (!read_sysctl_entry(reader, entry, &knob))
                        return;
                knobs_add(reader, entry, &knob, &spec->sysctl, &spec->n_sysctl);
        }
}

void read_modules(Reader *reader, const Value *list, Spec *spec) {
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->modules = (Strings){};
        VALUE_FOREACH(entry, list) {
                char *name = arena_strdup(reader->arena, read_string(reader, entry));

                if (!name || !name_is_valid(name, MODULE_NAME_MAX) || strchr(name, '.')) {
                        reader_fail_expected(reader, entry,
                                             "the name of a kernel module, such as \"nvidia_peermem\"");
                        return;
                }

                for (char *dash = name; (dash = strchr(dash, '-'));)
                        *dash = '_';
                strings_add(reader->arena, &spec->modules, name);
        }
}

/* Which profiles exist is for doctor to say: they are files on each node, and the daemon reads none. */
void read_profiles(Reader *reader, const Value *list, Spec *spec) {
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->profiles = (Strings){};
        VALUE_FOREACH(entry, list) {
                const char *name = read_name(reader, entry);

                if (!name)
                        return;
                strings_add(reader->arena, &spec->profiles, name);
        }
}
