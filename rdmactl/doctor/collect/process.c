/* SPDX-License-Identifier: MIT */

/* Reads a process from /proc. Of another user's process, only the limits are readable. */

#include <linux/capability.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "rdmactl/doctor/collect/collect.h"
#include "rdmactl/doctor/variables.h"

#define ENVIRONMENT_MAX ((size_t) 16 << 20)
#define PROCESSES_MAX 256U

Process *process_add(Collector *c, int32_t pid, const char *name, Role role) {
        Process *process = ARENA_APPEND(c->arena, c->evidence->processes, c->evidence->n_processes);

        *process = (Process){
                .role = role,
                .pid = pid,
                .name = name,
                .uid = -1,
                .memlock = -1,
                .pinned = -1,
                .max_files = -1,
                .files = -1,
                .mappings = -1,
                .shm_size = -1,
        };
        return process;
}

static Strings read_lines(Arena *arena, const char *directory, const char *name) {
        return file_lines(arena, arena_printf(arena, "%s/%s", directory, name));
}

static int64_t find_limit(const Strings *limits, const char *label) {
        const char *soft = lines_find(limits, label);

        if (!soft)
                return -1;
        return startswith(soft, "unlimited") ? UNLIMITED : strtoll(soft, NULL, 10);
}

/* Of "real effective saved filesystem", the last decides access to files. */
static const char *find_id(Arena *arena, const Strings *status, const char *label) {
        Strings ids = strings_split(arena, lines_find(status, label) ?: "", " \t");

        return ids.n > 0 ? ids.items[ids.n - 1] : NULL;
}

/* Returns the capabilities that count outside a user namespace. */
static uint64_t read_credentials(Arena *arena, const char *directory, Process *process) {
        Strings status = read_lines(arena, directory, "status");
        const char *uid = find_id(arena, &status, "Uid:"), *pinned = lines_find(&status, "VmPin:");
        const char *map = attribute_read(arena, directory, "uid_map");
        uint64_t capabilities = strtoull(lines_find(&status, "CapEff:") ?: "0", NULL, 16);

        process->leads_unit = streq(lines_find(&status, "PPid:"), "1");
        process->uid = uid ? strtoll(uid, NULL, 10) : -1;
        process->groups = strings_split(arena, lines_find(&status, "Groups:") ?: "", " ");
        strings_add(arena, &process->groups, find_id(arena, &status, "Gid:") ?: "");
        process->pinned = pinned ? strtoll(pinned, NULL, 10) * 1024 : -1;
        process->user_namespace = map && !endswith(map, " 4294967295");

        if (process->user_namespace)
                capabilities = 0;
        process->ipc_lock = answer_of(capabilities >> CAP_IPC_LOCK & 1);
        return capabilities;
}

static void read_maps(Collector *c, const char *directory, Process *process) {
        _cleanup_(fclosep) FILE *f = fopen(arena_printf(c->arena, "%s/maps", directory), "re");
        _cleanup_free_ char *line = NULL;
        size_t size = 0;

        if (!f)
                return;

        for (process->mappings = 0; getline(&line, &size, f) >= 0; process->mappings++)
                if (strstr(line, "/libibverbs.so") || strstr(line, "/libibverbs-"))
                        strings_add(c->arena, &process->libraries,
                                    arena_strdup(c->arena, strstrip(strchr(line, '/'))));
}

void process_add_variable(Collector *c, Process *process, const char *assignment, const char *file) {
        const char *equals = strchr(assignment, '=');

        if (!equals)
                return;

        const char *name = strstrip(arena_strndup(c->arena, assignment, (size_t) (equals - assignment)));
        if (variable_matters(name) && !process_variable(process, name))
                *ARENA_APPEND(c->arena, process->variables, process->n_variables) =
                        (Variable){ name, strstrip(arena_strdup(c->arena, equals + 1)), file };
}

/* Within a file the last assignment counts. Among the files, the first one read here counts. */
static void read_framework_file(Collector *c, Process *process, const char *root, const char *path) {
        Strings lines = file_lines(c->arena, arena_printf(c->arena, "%s%s", root, path));

        FOREACH_REVERSE(line, lines.items, lines.n)
                process_add_variable(c, process, *line, path);
}

void process_read_framework_files(Collector *c, Process *process, const char *root, const char *home,
                                  const char *nccl_file) {
        if (nccl_file || home)
                read_framework_file(c, process, root,
                                    nccl_file ?: arena_printf(c->arena, "%s/.nccl.conf", home));
        if (home)
                read_framework_file(c, process, root, arena_printf(c->arena, "%s/ucx.conf", home));
        read_framework_file(c, process, root, "/etc/nccl.conf");
        read_framework_file(c, process, root, "/etc/ucx/ucx.conf");
}

static void read_environment(Collector *c, const char *directory, Process *process) {
        const char *home = NULL, *nccl_file = NULL;
        _cleanup_free_ char *text = NULL;
        size_t size;

        if (file_read(arena_printf(c->arena, "%s/environ", directory), ENVIRONMENT_MAX, &text, &size) < 0)
                return;

        for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1) {
                home = startswith(entry, "HOME=") ?: home;
                nccl_file = startswith(entry, "NCCL_CONF_FILE=") ?: nccl_file;
                process_add_variable(c, process, entry, NULL);
        }

        process->variables_known = true;
        process_read_framework_files(c, process, arena_printf(c->arena, "%s/root", directory), home,
                                     arena_strdup(c->arena, nccl_file));
}

static void add_ipv6_address(Arena *arena, Strings *addresses, const char *hex) {
        Address address = {};

        for (size_t i = 0; i < sizeof(address.bytes) && strlen(hex) >= 2 * sizeof(address.bytes); i++)
                address.bytes[i] = (uint8_t) strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
        strings_add(arena, addresses, arena_strdup(arena, ADDRESS_TEXT(&address)));
}

/* In fib_trie, "/32 host LOCAL" follows the line "|-- ADDRESS". */
static Strings read_addresses(Arena *arena, const char *directory) {
        Strings trie = read_lines(arena, directory, "net/fib_trie");
        Strings ipv6 = read_lines(arena, directory, "net/if_inet6"), addresses = {};
        const char *leaf = NULL;

        FOREACH(line, trie.items, trie.n) {
                leaf = strstr(*line, "|-- ") ?: leaf;
                if (leaf && strstr(*line, "/32 host LOCAL"))
                        strings_add(arena, &addresses, leaf + strlen("|-- "));
        }
        FOREACH(line, ipv6.items, ipv6.n)
                add_ipv6_address(arena, &addresses, *line);
        return addresses;
}

static void read_namespace(Arena *arena, const char *directory, Process *process) {
        const char *its = attribute_read_link(arena, directory, "ns/net");
        const char *root = arena_printf(arena, "%s/root", directory);

        if (its)
                process->other_netns = answer_of(
                        !streq(its, attribute_read_link(arena, "/proc/self", "ns/net")));
        if (process->other_netns != ANSWER_NO)
                process->addresses = read_addresses(arena, directory);
        if (attribute_exists(root, "sys/class"))
                process->sees_devices = answer_of(
                        directory_list(arena, arena_printf(arena, "%s/sys/class/infiniband", root)).n > 0);
}

const char *process_cgroup(Arena *arena, const char *directory, const char *controller) {
        Strings lines = read_lines(arena, directory, "cgroup");
        const char *label = arena_printf(arena, ":%s:", controller ?: "");

        FOREACH(line, lines.items, lines.n) {
                const char *path = startswith(strchrnul(*line, ':'), label);

                if (path)
                        return arena_printf(arena, "/sys/fs/cgroup%s%s%s", controller ? "/" : "",
                                            controller ?: "", path);
        }
        return NULL;
}

static const char *find_service(Arena *arena, const char *directory) {
        const char *cgroup = process_cgroup(arena, directory, NULL)
                                     ?: process_cgroup(arena, directory, "name=systemd");
        Strings parts = strings_split(arena, cgroup ?: "", "/");

        FOREACH(part, parts.items, parts.n)
                if (endswith(*part, ".service"))
                        return startswith(*part, "user@") ? NULL : *part;
        return NULL;
}

/* Each line of rdma.max and rdma.current is "mlx5_0 hca_handle=2 hca_object=max". */
static const char *find_exhausted(Arena *arena, const char *cgroup) {
        Strings limits = read_lines(arena, cgroup, "rdma.max"),
                used = read_lines(arena, cgroup, "rdma.current");

        for (size_t i = 0; i < MIN(limits.n, used.n); i++) {
                Strings max = strings_split(arena, limits.items[i], " =");
                Strings current = strings_split(arena, used.items[i], " =");
                uint64_t limit;

                for (size_t j = 2; j < MIN(max.n, current.n); j += 2)
                        if (parse_unsigned(max.items[j], INT32_MAX, &limit) >= 0 &&
                            strtoull(current.items[j], NULL, 10) >= limit - limit / 10)
                                return arena_printf(arena, "%s/rdma.max has %s %s=%s, and %s are in use",
                                                    cgroup, max.items[0], max.items[j - 1], max.items[j],
                                                    current.items[j]);
        }
        return NULL;
}

static const char *read_rdma_cgroup(Arena *arena, const char *directory) {
        char *cgroup = arena_strdup(arena, process_cgroup(arena, directory, "rdma")
                                                   ?: process_cgroup(arena, directory, NULL));
        const char *found = NULL;

        for (; cgroup && !found && startswith(cgroup, "/sys/fs/cgroup"); *strrchr(cgroup, '/') = '\0')
                found = find_exhausted(arena, cgroup);
        return found;
}

static void read_usage(Collector *c, const char *directory, Process *process) {
        _cleanup_(arena_freep) Arena *scratch = arena_new();
        Strings limits = read_lines(scratch, directory, "limits");
        const char *descriptors = arena_printf(scratch, "%s/fd", directory);
        struct statvfs shm;

        process->memlock = find_limit(&limits, "Max locked memory");
        process->max_files = find_limit(&limits, "Max open files");
        if (access(descriptors, R_OK) == 0)
                process->files = (int64_t) directory_list(scratch, descriptors).n;
        if (statvfs(arena_printf(scratch, "%s/root/dev/shm", directory), &shm) == 0 && shm.f_blocks > 0)
                process->shm_size = (int64_t) (shm.f_blocks * shm.f_frsize);

        process->rdma_cgroup = read_rdma_cgroup(c->arena, directory);
        read_maps(c, directory, process);
}

Process *collect_process(Collector *c, int32_t pid, Role role) {
        const char *directory = role == ROLE_CALLER ? "/proc/self" : arena_printf(c->arena, "/proc/%d", pid);
        const char *name = attribute_read(c->arena, directory, "comm");

        FOREACH(known, c->evidence->processes, c->evidence->n_processes)
                if (known->pid == pid)
                        return known;
        if (!name)
                return NULL;
        if (c->evidence->n_processes >= PROCESSES_MAX) {
                c->evidence->processes_omitted = true;
                return NULL;
        }

        Process *process = process_add(c, pid, name, role);
        uint64_t capabilities = read_credentials(c->arena, directory, process);

        process->unit = find_service(c->arena, directory);
        read_usage(c, directory, process);
        read_environment(c, directory, process);
        read_namespace(c->arena, directory, process);
        if (role != ROLE_USER)
                process_check_access(c, process, directory, capabilities >> CAP_DAC_OVERRIDE & 1);
        return process;
}

/* A launcher such as mpirun or torchrun leaves the work to its children. */
static void collect_descendants(Collector *c, int32_t pid) {
        const char *directory = arena_printf(c->arena, "/proc/%d/task", pid);
        Strings tasks = directory_list(c->arena, directory);

        FOREACH(task, tasks.items, tasks.n) {
                const char *list = attribute_read(c->arena, directory,
                                                  arena_printf(c->arena, "%s/children", *task));
                Strings children = strings_split(c->arena, list ?: "", " ");

                FOREACH(child, children.items, children.n) {
                        int32_t number = (int32_t) strtol(*child, NULL, 10);

                        if (collect_process(c, number, ROLE_TARGET))
                                collect_descendants(c, number);
                }
        }
}

int collect_target_pid(Collector *c, int32_t pid, Error *error) {
        Process *process = collect_process(c, pid, ROLE_TARGET);

        if (!process)
                return error_set(error, -ESRCH, "there is no process %d", pid);

        process->role = ROLE_TARGET;
        c->evidence->target_pid = pid;
        collect_descendants(c, pid);
        return 0;
}
