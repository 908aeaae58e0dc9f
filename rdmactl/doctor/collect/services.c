/* SPDX-License-Identifier: MIT */

/* The files of Slurm and tuned. */

#include <libgen.h>

#include "base/file.h"
#include "host/system.h"
#include "rdmactl/doctor/collect/collect.h"

#define INCLUDE_DEPTH_MAX 4

/* "KEY = VALUE # comment". A line with no '=' is all key. */
static NamedValue parse_line(Arena *arena, const char *line) {
        char *key = arena_strndup(arena, line, strcspn(line, "#")), *equals = strchr(key, '=');

        if (equals)
                *equals = '\0';
        return (NamedValue){ strstrip(key), equals ? strstrip(equals + 1) : "" };
}

static void read_slurm_file(Collector *c, const char *path, int depth) {
        Strings lines = file_lines(c->arena, path);
        Evidence *e = c->evidence;

        FOREACH(line, lines.items, lines.n) {
                NamedValue entry = parse_line(c->arena, *line);
                Strings words = strings_split(c->arena, entry.name, " \t");

                if (strcaseeq(entry.name, "PropagateResourceLimits"))
                        e->slurm_propagate = entry.value;
                if (strcaseeq(entry.name, "PropagateResourceLimitsExcept"))
                        e->slurm_except = entry.value;
                if (words.n != 2 || !strcaseeq(words.items[0], "include") || depth >= INCLUDE_DEPTH_MAX)
                        continue;

                const char *directory = words.items[1][0] == '/' ? ""
                                                                 : dirname(arena_strdup(c->arena, path));
                read_slurm_file(c, arena_printf(c->arena, "%s/%s", directory, words.items[1]), depth + 1);
        }
}

static void collect_slurm(Collector *c) {
        const char *const paths[] = { getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                                      "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
                                      "/run/slurm/conf/slurm.conf" };

        FOREACH(path, paths, ELEMENTSOF(paths))
                if (*path && access(*path, R_OK) == 0) {
                        c->evidence->slurm_file = *path;
                        read_slurm_file(c, *path, 0);
                        return;
                }
}

static const char *find_tuned_profile(Arena *arena, const char *name) {
        static const char *const directories[] = { "/etc/tuned/profiles", "/etc/tuned",
                                                   "/usr/lib/tuned/profiles", "/usr/lib/tuned" };

        FOREACH(directory, directories, ELEMENTSOF(directories)) {
                const char *path = arena_printf(arena, "%s/%s/tuned.conf", *directory, name);

                if (access(path, R_OK) == 0)
                        return path;
        }
        return NULL;
}

static void set_tuned(Collector *c, Variable variable) {
        Evidence *e = c->evidence;

        FOREACH(known, e->tuned, e->n_tuned)
                if (streq(known->name, variable.name)) {
                        *known = variable;
                        return;
                }
        *ARENA_APPEND(c->arena, e->tuned, e->n_tuned) = variable;
}

static void read_tuned_profiles(Collector *c, const char *list, int depth);

static void read_tuned_file(Collector *c, const char *path, int depth) {
        Strings lines = file_lines(c->arena, path);
        const char *section = "";

        FOREACH(line, lines.items, lines.n) {
                NamedValue entry = parse_line(c->arena, *line);

                if (entry.name[0] == '[')
                        section = entry.name;
                else if (streq(section, "[main]") && streq(entry.name, "include"))
                        read_tuned_profiles(c, entry.value, depth + 1);
                else if (streq(section, "[sysctl]") && !isempty(entry.value)) {
                        Strings words = strings_split(c->arena, entry.value, " \t\"");

                        set_tuned(c, (Variable){ entry.name, strings_join(c->arena, &words, " "), path });
                }
        }
}

static void read_tuned_profiles(Collector *c, const char *list, int depth) {
        Strings names = strings_split(c->arena, list, ",; ");

        if (depth <= INCLUDE_DEPTH_MAX)
                FOREACH(name, names.items, names.n) {
                        const char *path = find_tuned_profile(c->arena, *name);

                        if (path)
                                read_tuned_file(c, path, depth);
                }
}

void collect_services(Collector *c) {
        collect_slurm(c);
        if (attribute_exists(system_cgroup_root(), "system.slice/tuned.service"))
                read_tuned_profiles(c, attribute_read(c->arena, "/etc/tuned", "active_profile") ?: "", 0);
}
