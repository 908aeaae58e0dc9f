/* SPDX-License-Identifier: MIT */

#include <glob.h>
#include <systemd/sd-bus.h>

#include "base/file.h"
#include "host/drop-in.h"
#include "host/ifupdown.h"
#include "host/services.h"
#include "host/system.h"

#define NETWORKD_STATES "/run/systemd/netif/links"
#define CALL_TIMEOUT_USEC (UINT64_C(90) * 1000 * 1000)
#define QUESTION_TIMEOUT_USEC (UINT64_C(2) * 1000 * 1000)
#define COMMAND_LINE_MAX ((size_t) 64 * 1024)
#define RELEASE_POLL_USEC (50 * 1000)
#define RELEASE_POLLS 300
#define NM_RELOAD_CONFIGURATION 1U

#define SYSTEMD_OBJECT "org.freedesktop.systemd1", "/org/freedesktop/systemd1"
#define SYSTEMD_MANAGER SYSTEMD_OBJECT, "org.freedesktop.systemd1.Manager"
#define NETWORKD_MANAGER \
        "org.freedesktop.network1", "/org/freedesktop/network1", "org.freedesktop.network1.Manager"
#define NM_NAME "org.freedesktop.NetworkManager"
#define NM_MANAGER NM_NAME, "/org/freedesktop/NetworkManager", NM_NAME

static bool is_running(const char *service) {
        _cleanup_free_ char *cgroup = xasprintf("system.slice/%s.service", service);

        return attribute_exists(system_cgroup_root(), cgroup);
}

const char *service_command_line(const char *name, Arena *arena) {
        int64_t pid = attribute_read_number(
                system_cgroup_root(), arena_printf(arena, "system.slice/%s.service/cgroup.procs", name), 0);
        _cleanup_free_ char *line = NULL;
        size_t size;

        if (pid <= 0 || file_read(arena_printf(arena, "/proc/%d/cmdline", (int) pid), COMMAND_LINE_MAX,
                                  &line, &size) < 0)
                return NULL;

        FOREACH(c, line, size)
                if (*c == '\0')
                        *c = ' ';
        return arena_strdup(arena, strstrip(line));
}

static const char *networkd_state(Arena *arena, const Link *link) {
        return attribute_read(arena, NETWORKD_STATES, arena_printf(arena, "%u", link->ifindex));
}

static bool networkd_manages(Arena *arena, const Link *link) {
        const char *state = networkd_state(arena, link);

        return state && strstr(state, "\nNETWORK_FILE=") && !strstr(state, "\nADMIN_STATE=unmanaged");
}

static bool networkd_requires(Arena *arena, const Link *link) {
        return streq(link->manager, NETWORKD) && !streq(link->name, "lo") &&
               !strstr(networkd_state(arena, link) ?: "", "\nREQUIRED_FOR_ONLINE=no");
}

/* With a drop-in that names its links, wait-online does not mind who manages the others. */
static bool boot_awaits_networkd(Arena *arena) {
        _cleanup_(globfree) glob_t drop_ins = {};

        if ((!attribute_read_link(arena, DROP_IN_UNITS, "network-online.target.wants/" WAIT_ONLINE) &&
             !attribute_read_link(arena, "/run/systemd/generator",
                                  "network-online.target.wants/" WAIT_ONLINE)) ||
            streq(attribute_read_link(arena, DROP_IN_UNITS, WAIT_ONLINE), "null"))
                return false;

        (void) glob("/{etc,run}/systemd/{system,generator*}/" WAIT_ONLINE ".d/*.conf", GLOB_BRACE, NULL,
                    &drop_ins);
        FOREACH(path, drop_ins.gl_pathv, drop_ins.gl_pathc) {
                const char *text = attribute_read(arena, "", *path) ?: "";

                if (strstr(text, " --interface") || strstr(text, " -i"))
                        return false;
        }
        return true;
}

/* Clears *answers if NetworkManager is stuck, so that it costs one timeout and not one for each link. */
static bool nm_says_managed(const Link *link, bool *answers) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
        const char *device = NULL;
        int managed = false, r;

        r = sd_bus_open_system(&bus);
        if (r >= 0)
                r = sd_bus_set_method_call_timeout(bus, QUESTION_TIMEOUT_USEC);
        if (r >= 0)
                r = sd_bus_call_method(bus, NM_MANAGER, "GetDeviceByIpIface", NULL, &reply, "s", link->name);
        if (r >= 0)
                r = sd_bus_message_read(reply, "o", &device);
        if (r >= 0)
                r = sd_bus_get_property_trivial(bus, NM_NAME, device, NM_NAME ".Device", "Managed", NULL,
                                                'b', &managed);

        *answers = r != -ETIMEDOUT;
        return managed;
}

static bool nm_manages(const Host *host, Arena *arena, const Link *link, bool *answers) {
        const char *state = attribute_read(arena, "/run/NetworkManager/devices",
                                           arena_printf(arena, "%u", link->ifindex));
        bool is_port = link->pci || !link->kind;

        /* It also lists as managed a virtual link that another tool made, but only watches it. */
        if (state && strstr(state, "\nmanaged=true"))
                return is_port || strstr(state, "\nnm-owned=true");

        /* It does not write the file while a port that it manages has no carrier. */
        return is_port && link_is_tunable(host, link) && (!state || !link->carrier) && *answers &&
               nm_says_managed(link, answers);
}

static const char *find_manager(const Host *host, Arena *arena, const Link *link, bool networkd, bool nm,
                                bool *nm_answers) {
        if (networkd && networkd_manages(arena, link))
                return NETWORKD;
        return nm && nm_manages(host, arena, link, nm_answers) ? NETWORK_MANAGER : NULL;
}

void services_observe(Host *host) {
        _cleanup_(arena_freep) Arena *scratch = arena_new();
        bool networkd = is_running(NETWORKD), nm = is_running(NETWORK_MANAGER), nm_answers = true;

        FOREACH(link, host->links, host->n_links) {
                link->manager = find_manager(host, scratch, link, networkd, nm, &nm_answers);
                link->required_for_online = networkd_requires(scratch, link);
        }
        host->boot_awaits_networkd = networkd && boot_awaits_networkd(scratch);
        ifupdown_observe(host);

        if (attribute_exists(DROP_IN_NETWORKD, "."))
                strings_add(host->arena, &host->link_managers, NETWORKD);
        if (attribute_exists(DROP_IN_NM, "."))
                strings_add(host->arena, &host->link_managers, NETWORK_MANAGER);
}

void services_weigh_omitted_links(Host *host, const Spec *spec) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        if (!host->boot_awaits_networkd ||
            !FIND(network, spec->networks, spec->n_networks, network->joined && network->takeover) ||
            FIND(link, host->links, host->n_links,
                 link->required_for_online && link->carrier && !link->in_scope))
                return;

        Strings names = directory_list(arena, NETWORKD_STATES);
        FOREACH(name, names.items, names.n) {
                const char *state = attribute_read(arena, NETWORKD_STATES, *name) ?: "";
                uint64_t ifindex;

                if (strstr(state, "\nONLINE_STATE=online") &&
                    parse_unsigned(*name, UINT32_MAX, &ifindex) >= 0 &&
                    !host_link_by_index(host, (uint32_t) ifindex)) {
                        host->boot_awaits_networkd = false;
                        return;
                }
        }
}

static int bus_open(sd_bus **ret, Error *error) {
        int r;

        r = sd_bus_open_system(ret);
        if (r >= 0)
                r = sd_bus_set_method_call_timeout(*ret, CALL_TIMEOUT_USEC);
        return r < 0 ? error_set(error, r, "cannot reach the system bus: %m") : 0;
}

static int call(sd_bus *bus, const char *service, const char *path, const char *interface,
                const char *member, sd_bus_message **reply, Error *error, const char *types, ...) {
        _cleanup_(sd_bus_error_free) sd_bus_error problem = SD_BUS_ERROR_NULL;
        va_list ap;
        int r;

        va_start(ap, types);
        r = sd_bus_call_methodv(bus, service, path, interface, member, &problem, reply, types, ap);
        va_end(ap);
        return r < 0 ? error_set(error, r, "%s.%s failed: %s", interface, member,
                                 problem.message ?: strerror(-r))
                     : 0;
}

int systemd_reload(Error *error) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        int r;

        r = bus_open(&bus, error);
        return r < 0 ? r : call(bus, SYSTEMD_MANAGER, "Reload", NULL, error, "");
}

static int on_job_removed(sd_bus_message *message, void *userdata, sd_bus_error *ret_error) {
        const char **awaited = userdata, *job;

        if (sd_bus_message_read(message, "uo", NULL, &job) >= 0 && streq(job, *awaited))
                *awaited = NULL;
        return 0;
}

int systemd_load_module(const char *name, Error *error) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
        _cleanup_free_ char *unit = xasprintf("modprobe@%s.service", name);
        const char *job = NULL;
        int r;

        r = bus_open(&bus, error);
        if (r < 0)
                return r;

        r = sd_bus_match_signal(bus, NULL, SYSTEMD_MANAGER, "JobRemoved", on_job_removed, &job);
        if (r < 0)
                return error_set(error, r, "cannot watch systemd's jobs: %m");

        r = call(bus, SYSTEMD_MANAGER, "StartUnit", &reply, error, "ss", unit, "replace");
        if (r < 0)
                return r;

        for (r = sd_bus_message_read(reply, "o", &job); r >= 0 && job;) {
                r = sd_bus_process(bus, NULL);
                if (r == 0)
                        r = sd_bus_wait(bus, CALL_TIMEOUT_USEC) ?: -ETIMEDOUT;
        }
        if (r < 0)
                return error_set(error, r, "%s did not finish: %m", unit);

        /* modprobe@.service succeeds whatever modprobe says. */
        if (!attribute_exists("/sys/module", name))
                return error_set(error, -ENOENT, "it did not load; `modprobe %s` says why", name);
        return 0;
}

static int wait_for_release(const Host *host, const Link *link, Error *error) {
        const char *manager = NULL;

        for (int i = 0; i < RELEASE_POLLS; i++) {
                _cleanup_(arena_freep) Arena *arena = arena_new();

                manager = find_manager(host, arena, link, is_running(NETWORKD), is_running(NETWORK_MANAGER),
                                       &(bool){ true });
                if (!manager)
                        return 0;
                usleep(RELEASE_POLL_USEC);
        }
        return error_set(error, -ETIMEDOUT, "%s has not let go of %s", manager, link->name);
}

int link_managers_reload(const Host *host, const Strings *released, Error *error) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        int r;

        r = bus_open(&bus, error);
        if (r >= 0 && is_running(NETWORKD))
                r = call(bus, NETWORKD_MANAGER, "Reload", NULL, error, "");
        if (r >= 0 && is_running(NETWORK_MANAGER))
                r = call(bus, NM_MANAGER, "Reload", NULL, error, "u", NM_RELOAD_CONFIGURATION);

        FOREACH(name, released->items, released->n)
                if (r >= 0 && host_link(host, *name))
                        r = wait_for_release(host, host_link(host, *name), error);
        return r;
}
