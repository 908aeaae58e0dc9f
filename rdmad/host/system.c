/* SPDX-License-Identifier: MIT */

#include <sys/utsname.h>

#include "base/file.h"
#include "base/paths.h"
#include "host/system.h"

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

void system_observe(Host *host) {
        struct utsname names = {};

        (void) uname(&names);
        host->hostname = arena_strdup(host->arena, names.nodename);
        host->kernel = arena_strdup(host->arena, names.release);
        host->node = read_node_name(host->arena);
        host->boot_id = attribute_read(host->arena, "/proc/sys/kernel/random", "boot_id");
        host->lockdown = read_lockdown(host->arena);
        host->modules = directory_list(host->arena, "/sys/module");
}

/* A dot parts the components, but the name of a VLAN has one too: net.ipv4.conf.eth0.7.rp_filter. */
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

void system_observe_sysctls(Host *host, const Interest *interest) {
        FOREACH(name, interest->sysctls.items, interest->sysctls.n) {
                _cleanup_free_ char *path = sysctl_path(*name);
                const char *text = attribute_read(host->arena, "/proc/sys", path);

                if (!text)
                        continue;

                Strings words = strings_split(host->arena, text, " \t\n");
                *ARENA_APPEND(host->arena, host->sysctl, host->n_sysctl) =
                        (Knob){ arena_strdup(host->arena, *name), strings_join(host->arena, &words, " ") };
        }
}

int system_set_sysctl(const char *name, const char *value) {
        _cleanup_free_ char *path = sysctl_path(name), *line = xasprintf("%s\n", value);

        return attribute_write("/proc/sys", path, line);
}

const char *system_cgroup_root(void) {
        return attribute_exists("/sys/fs/cgroup", "systemd") ? "/sys/fs/cgroup/systemd" : "/sys/fs/cgroup";
}

/* From /proc, since `systemctl show` reports a new limit for a process that still has the old one. */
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
                        *ARENA_APPEND(host->arena, host->limits, host->n_limits) =
                                (UnitLimit){ arena_strdup(host->arena, *name), limit };
        }
}

void system_observe_limits(Host *host) {
        _cleanup_(arena_freep) Arena *scratch = arena_new();

        walk_slice(host, scratch, system_cgroup_root(), 0);
}
