/* SPDX-License-Identifier: MIT */

#include <sys/utsname.h>

#include "base/file.h"
#include "base/paths.h"
#include "host/sysfs.h"
#include "host/system.h"
#include "model/driver.h"
#include "model/sysctl.h"

#define SPELLINGS_DIRECTORY RUN_DIRECTORY "/sysctl"
#define SLICE_DEPTH_MAX 6

static const char *read_node_name(Arena *arena) {
        char *text = attribute_read(arena, CONFIG_DIRECTORY, "node");

        if (text && startswith(text, "\xef\xbb\xbf"))
                text = strstrip(text + 3);
        return isempty(text) ? NULL : text;
}

/* "none [integrity] confidentiality" */
static const char *read_lockdown(Arena *arena) {
        const char *text = attribute_read(arena, "/sys/kernel/security", "lockdown");
        const char *chosen = text ? strchr(text, '[') : NULL;

        return chosen ? arena_strndup(arena, chosen + 1, strcspn(chosen + 1, "]")) : NULL;
}

/* A soft driver deletes its devices while it is being unloaded, and is still listed then. */
static Strings list_modules(Arena *arena) {
        Strings all = directory_list(arena, "/sys/module"), live = {};

        FOREACH(name, all.items, all.n)
                if (!FIND(driver, drivers, n_drivers,
                          (driver->habits & HABIT_SOFT) && streq(driver->module, *name)) ||
                    streq(attribute_read(arena, arena_printf(arena, "/sys/module/%s", *name), "initstate")
                                  ?: "live",
                          "live"))
                        *LIST_APPEND(arena, &live) = *name;
        return live;
}

void system_observe(Host *host) {
        struct utsname names = {};

        (void) uname(&names);
        host->hostname = arena_strdup(host->arena, names.nodename);
        host->kernel = arena_strdup(host->arena, names.release);
        host->node = read_node_name(host->arena);
        host->boot_id = attribute_read(host->arena, "/proc/sys/kernel/random", "boot_id");
        host->lockdown = read_lockdown(host->arena);
        host->modules = list_modules(host->arena);

        const char *shared = attribute_read(host->arena, "/sys/module/ib_core/parameters", "netns_mode");
        host->netns_mode = !shared ? NULL : streq(shared, "Y") ? "shared" : "exclusive";
}

/* Dots separate the components, but a VLAN's name has one too: net.ipv4.conf.eth0.7.rp_filter. */
static char *sysctl_path(const char *name) {
        char *path = xstrdup(name);
        const char *last = strrchr(path, '.');
        bool per_link = startswith(name, "net.") && (strstr(name, ".conf.") || strstr(name, ".neigh."));
        int dots = 0;

        for (char *p = path; (p = strchr(p, '.')); p++)
                if (!per_link || ++dots <= 3 || p == last)
                        *p = '/';
        return path;
}

static const char *read_sysctl(Arena *arena, const char *name) {
        _cleanup_free_ char *path = sysctl_path(name);
        const char *text = attribute_read(arena, "/proc/sys", path);

        if (!text)
                return NULL;

        Strings words = strings_split(arena, text, " \t\n");
        return strings_join(arena, &words, " ");
}

static void observe_sysctl(Host *host, Map *seen, const char *name) {
        const char *value = map_add(seen, name, name) ? NULL : read_sysctl(host->arena, name);

        if (value)
                *APPEND(host, sysctl) = (NamedValue){ arena_strdup(host->arena, name), value };
}

static void observe_sysctl_of_links(Host *host, Map *seen, const char *pattern) {
        const char *star = strchr(pattern, '*');
        const char *head = arena_strndup(seen->arena, pattern, (size_t) (star - pattern));
        _cleanup_free_ char *directory = sysctl_path(head);
        Strings links = directory_list(seen->arena, arena_printf(seen->arena, "/proc/sys/%s", directory));

        FOREACH(link, links.items, links.n)
                observe_sysctl(host, seen, arena_printf(seen->arena, "%s%s%s", head, *link, star + 1));
}

static void observe_spelling(Host *host, const char *name) {
        const char *text = attribute_read(host->arena, SPELLINGS_DIRECTORY, name);
        const char *end = text ? strchrnul(text, '\n') : NULL;

        if (text)
                *APPEND(host,
                        spellings) = (NamedValue){ arena_strndup(host->arena, text, (size_t) (end - text)),
                                                   end + (*end == '\n') };
}

void system_observe_sysctls(Host *host, const Strings *names, const Spec *spec) {
        _cleanup_(arena_freep) Arena *scratch = arena_new();

        Map seen = { .arena = scratch };

        FOREACH(name, names->items, names->n)
                observe_sysctl(host, &seen, *name);

        /* The sysctls that a write changes too are read only before that write, as there may be many
         * links. */
        FOREACH(assignment, spec->sysctl, spec->n_sysctl) {
                observe_spelling(host, assignment->name);
                if (sysctl_holds(host, assignment))
                        continue;

                if (sysctl_memory_taken(host, assignment) > 0)
                        sysfs_observe_memory(host, SYSFS);

                Strings effects = sysctl_list_effects(assignment->name, scratch);
                FOREACH(effect, effects.items, effects.n)
                        (strchr(*effect, '*') ? observe_sysctl_of_links : observe_sysctl)(host, &seen,
                                                                                          *effect);
        }
}

static int write_sysctl(Arena *arena, const char *name, const char *value, const char **ret_read) {
        _cleanup_free_ char *path = sysctl_path(name);
        int r = attribute_write("/proc/sys", path, arena_printf(arena, "%s\n", value));

        *ret_read = read_sysctl(arena, name);
        return r;
}

/* The kernel may round, sort or pad a value. What it reads back is recorded as that value's spelling, once a
 * second write has shown that no other writer caused the difference. */
int system_set_sysctl(const char *name, const char *value) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *first, *second;
        int r;

        r = write_sysctl(arena, name, value, &first);
        if (r < 0 || !first || streq(first, value))
                return r;

        r = write_sysctl(arena, name, value, &second);
        if (r >= 0 && streq(first, second))
                (void) file_replace_text(arena_printf(arena, SPELLINGS_DIRECTORY "/%s", name),
                                         arena_printf(arena, "%s=%s\n%s\n", name, value, first));
        return r;
}

const char *system_cgroup_root(void) {
        return attribute_exists("/sys/fs/cgroup", "systemd") ? "/sys/fs/cgroup/systemd" : "/sys/fs/cgroup";
}

/* Reads /proc, since `systemctl show` reports a new limit for a process that still has the old one. */
static int64_t read_memlock(Arena *arena, const char *cgroup) {
        static const char label[] = "Max locked memory";
        int64_t pid = attribute_read_number(cgroup, "cgroup.procs", 0);
        const char *limits =
                pid > 0 ? attribute_read(arena, arena_printf(arena, "/proc/%d", (int) pid), "limits") : NULL;
        const char *soft = limits ? strstr(limits, label) : NULL;

        if (!soft)
                return -1;

        soft += strlen(label) + strspn(soft + strlen(label), " ");
        return startswith(soft, "unlimited") ? INT64_MAX : strtoll(soft, NULL, 10);
}

/* A unit that is given its own subtree, as user@.service is, keeps its processes further down. */
static int64_t read_unit_memlock(Arena *arena, const char *cgroup) {
        int64_t limit = read_memlock(arena, cgroup);
        Strings names = limit < 0 ? directory_list(arena, cgroup) : (Strings){};

        for (size_t i = 0; i < names.n && limit < 0; i++)
                limit = read_memlock(arena, arena_printf(arena, "%s/%s", cgroup, names.items[i]));
        return limit;
}

static void walk_slice(Host *host, Arena *scratch, const char *slice, int depth) {
        Strings names = directory_list(scratch, slice);

        FOREACH(name, names.items, names.n) {
                if (endswith(*name, ".slice") && depth < SLICE_DEPTH_MAX)
                        walk_slice(host, scratch, arena_printf(scratch, "%s/%s", slice, *name), depth + 1);
                if (!endswith(*name, ".service") && !startswith(*name, "session-"))
                        continue;

                int64_t limit = read_unit_memlock(scratch, arena_printf(scratch, "%s/%s", slice, *name));
                if (limit >= 0)
                        *APPEND(host, limits) = (UnitLimit){ arena_strdup(host->arena, *name), limit };
        }
}

void system_observe_limits(Host *host) {
        _cleanup_(arena_freep) Arena *scratch = arena_new();

        walk_slice(host, scratch, system_cgroup_root(), 0);
}
