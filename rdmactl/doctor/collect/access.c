/* SPDX-License-Identifier: MIT */

/* Whether a process may open the device nodes. For the caller, doctor tries it. For another process it works
 * the answer out, as doctor enters no other cgroup. */

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "rdmactl/doctor/collect/collect.h"

Strings evidence_device_paths(const Collector *c) {
        const Evidence *e = c->evidence;
        Strings paths = {};

        FOREACH(node, e->nodes, e->n_nodes)
                strings_add(c->arena, &paths, node->path);
        if (paths.n > 0 && strings_contain(&e->interfaces, "rdma_ucm"))
                strings_add(c->arena, &paths, RDMA_CM_NODE);
        return paths;
}

void process_deny(Collector *c, Process *process, const char *path, DenialCause cause) {
        if (!FIND(denial, process->denials, process->n_denials, streq(denial->path, path)))
                *ARENA_APPEND(c->arena, process->denials, process->n_denials) = (Denial){ path, cause };
}

static void try_open(Collector *c, Process *process, const char *path) {
        _cleanup_close_ int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
        int problem = fd < 0 ? errno : 0;

        if (problem == ENOENT)
                process_deny(c, process, path, DENIAL_ABSENT);
        else if (problem == EACCES)
                process_deny(c, process, path, DENIAL_MODE);
        else if (problem == EPERM)
                process_deny(c, process, path, DENIAL_CGROUP);
}

static bool mode_allows(Arena *arena, const Process *process, const struct stat *st) {
        bool in_group = strings_contain(&process->groups, arena_printf(arena, "%u", st->st_gid));
        mode_t wanted = process->uid == st->st_uid ? 0600 : in_group ? 0060 : 0006;

        return (st->st_mode & wanted) == wanted;
}

/* Version 1 lists what is allowed: "a *:* rwm", "c 231:* rw". */
static bool cgroup_allows(Arena *arena, const char *directory, dev_t number) {
        const char *cgroup = process_cgroup(arena, directory, "devices");
        const char *list = cgroup ? attribute_read(arena, cgroup, "devices.list") : NULL;

        return !list || strstr(list, "a *:* rw") || strstr(list, "c *:* rw") ||
               strstr(list, arena_printf(arena, "c %u:* rw", major(number))) ||
               strstr(list, arena_printf(arena, "c %u:%u rw", major(number), minor(number)));
}

static void work_out(Collector *c, Process *process, const char *directory, const char *path,
                     bool overrides_modes) {
        const char *inside = arena_printf(c->arena, "%s/root%s", directory, path);
        struct stat st;

        if (stat(inside, &st) < 0) {
                if (errno == ENOENT)
                        process_deny(c, process, path, DENIAL_ABSENT);
                else
                        process->why_access_unknown = "only its owner and root can look into its /dev";
        } else if (!cgroup_allows(c->arena, directory, st.st_rdev))
                process_deny(c, process, path, DENIAL_CGROUP);
        else if (overrides_modes || mode_allows(c->arena, process, &st))
                return;
        else if (getxattr(inside, "system.posix_acl_access", NULL, 0) > 0)
                process->why_access_unknown = "an access control list decides; run doctor as its user";
        else
                process_deny(c, process, path, DENIAL_MODE);
}

static bool is_in_container(Arena *arena, const char *directory, const Process *process) {
        const char *its = attribute_read_link(arena, directory, "ns/mnt");

        return its && !process->unit && !streq(its, attribute_read_link(arena, "/proc/self", "ns/mnt"));
}

void process_check_access(Collector *c, Process *process, const char *directory, bool overrides_modes) {
        Strings paths = evidence_device_paths(c);

        if (process->role == ROLE_CALLER) {
                FOREACH(path, paths.items, paths.n)
                        try_open(c, process, *path);
                return;
        }

        FOREACH(path, paths.items, paths.n)
                work_out(c, process, directory, *path, overrides_modes);
        if (process->unit)
                process_check_sandbox(c, process);
        if (is_in_container(c->arena, directory, process))
                process->why_access_unknown =
                        "its container may filter devices, which shows only from inside; run doctor there";
}
