/* SPDX-License-Identifier: MIT */

/* The node as a whole: how it starts, and how it is observed. */

#include "tests/unit/planner/kernel.h"
#include "host/belonging.h"
#include "host/link.h"
#include "host/observe.h"
#include "host/services.h"
#include "host/watch.h"

const Nic nics[N_NICS] = {
        [NIC_LAG_FIRST] = { "eth0", "02:00:5e:00:53:00", "0000:18:00.0" },
        [NIC_LAG_SECOND] = { "eth1", "02:00:5e:00:53:01", "0000:18:00.1" },
        [NIC_RELOADED] = { "eth2", "02:00:5e:00:53:02", "0000:41:00.0" },
        [NIC_SRIOV] = { "eth3", "02:00:5e:00:53:03", "0000:86:00.0" },
        [NIC_PLAIN] = { "eth4", "02:00:5e:00:53:04", NULL },
        [NIC_MANAGED] = { "eth5", "02:00:5e:00:53:05", NULL },
        [NIC_INFINIBAND] = { "ib0", NULL, "0000:af:00.0" },
};

Host *kernel;
static uint32_t last_index;

uint32_t kernel_next_index(void) {
        return ++last_index;
}

static void add_functions(void) {
        static const DevlinkParameter parameters[] = {
                { "flow_steering_mode", DEVLINK_RUNTIME, DEVLINK_STRING, "dmfs" },
                { "io_eq_size", DEVLINK_DRIVERINIT, DEVLINK_U32, "1024" },
                { "enable_sriov", DEVLINK_PERMANENT, DEVLINK_BOOL, "false" },
        };

        FOREACH(nic, nics, N_NICS) {
                if (!nic->pci)
                        continue;

                PciFunction *function = host_add_function(kernel, nic->pci);
                function->driver = "mlx5_core";
                function->numa_node = nic >= &nics[NIC_SRIOV];
                function->vfs = 0;
                function->max_vfs = nic == &nics[NIC_SRIOV] ? 8 : 0;
                FOREACH(parameter, parameters, nic == &nics[NIC_RELOADED] ? ELEMENTSOF(parameters) : 0)
                        *KERNEL_ADD(function->parameters, function->n_parameters) = *parameter;
        }
}

/* Only such things as no other step destroys: a reload loses all, and a link that goes down its IPv6. */
static void leave_settings(Link *link, Dice *dice) {
        link->up = one_in(dice, 2);
        link->mtu = PICK(dice, uint32_t, 1500, 1500, 2000);
        link->arp_ignore = PICK(dice, int32_t, 0, 0, 2);

        if (one_in(dice, 4)) {
                Address address = address_from_raw(AF_INET, (uint8_t[]){ 10, 0, 0, 100 + link->ifindex });

                (void) link_add_address(link->ifindex, &(Prefix){ address, 24 }, NULL);
        }
        if (link->pfc >= 0 && one_in(dice, 3)) {
                link->pfc = 1 << 5;
                *KERNEL_ADD(link->dscp, link->n_dscp) = (DscpEntry){ 26, 1 };
        }
}

/* Links that a file may ask for too. No file names the member. */
static void leave_links(Dice *dice) {
        uint32_t plain = host_link(kernel, nics[NIC_PLAIN].netdev)->ifindex;

        if (one_in(dice, 4)) {
                (void) link_add_vlan("storage", plain, 7, NULL);
                host_link(kernel, "storage")->up = host_link_by_index(kernel, plain)->up;
        }
        if (one_in(dice, 4)) {
                uint32_t member = kernel_add_link("eth9", NULL)->ifindex;

                (void) link_add_bond("bond1", NULL, &(BondOptions){ BOND_ACTIVE_BACKUP, .miimon = 250 },
                                     NULL);
                (void) link_set_master(member, host_link(kernel, "bond1")->ifindex, NULL);
                host_link(kernel, "bond1")->up = one_in(dice, 2);
        }
}

void kernel_boot(Dice *dice) {
        kernel = host_new();
        kernel->hostname = "n1";
        kernel->boot_id = "boot";
        kernel->users_known = true;
        last_index = 0;

        add_functions();
        FOREACH(nic, nics, N_NICS) {
                kernel_probe_nic(nic);
                if (nic != &nics[NIC_RELOADED])
                        leave_settings(host_link(kernel, nic->netdev), dice);
        }
        leave_links(dice);
        kernel->devices[NIC_SRIOV].ports->cm_tos = PICK(dice, int32_t, 0, 8);
        strings_add(kernel->arena, &kernel->link_managers, NETWORKD);
        host_link(kernel, nics[NIC_MANAGED].netdev)->manager = NETWORKD;

        for (uint32_t node = 0; node < 2; node++) {
                *KERNEL_ADD(kernel->hugepages,
                            kernel->n_hugepages) = (HugepagePool){ node, 2 << 20, .count = roll(dice, 3) };
                *KERNEL_ADD(kernel->hugepages, kernel->n_hugepages) = (HugepagePool){ node,
                                                                                      .size = 1 << 30 };
        }
        *KERNEL_ADD(kernel->sysctl, kernel->n_sysctl) = (NamedValue){ "vm.swappiness", "60" };
        *KERNEL_ADD(kernel->sysctl, kernel->n_sysctl) = (NamedValue){ "net.ipv4.tcp_rmem",
                                                                      "4096 131072 6291456" };
}

void kernel_halt(void) {
        host_free(TAKE_PTR(kernel));
}

static void *copy(Arena *arena, const void *array, size_t size) {
        return size > 0 ? memcpy(arena_alloc(arena, size), array, size) : NULL;
}

/* Texts stay the kernel's, which never changes or frees one. */
#define UNSHARE(host, array, n) ((array) = copy((host)->arena, (array), (n) * sizeof(__typeof__(*(array)))))

static void hide_unobserved(Host *host, const ObserveOptions *options) {
        REMOVE_IF(knob, host->sysctl, host->n_sysctl, !strings_contain(&options->sysctls, knob->name));

        FOREACH(link, host->links, options->flags & OBSERVE_DCB ? 0 : host->n_links) {
                link->pfc = -1;
                link->n_dscp = 0;
        }
        FOREACH(device, host->devices, options->flags & OBSERVE_CM ? 0 : host->n_devices) {
                device->ports->cm_version = ROCE_UNSET;
                device->ports->cm_tos = -1;
        }
        FOREACH(function, host->functions, options->flags & OBSERVE_FIRMWARE ? 0 : host->n_functions) {
                function->n_parameters = function->n_knobs = 0;
                function->knobs_read = false;
        }
}

int host_observe(const ObserveOptions *options, Host **ret, Error *error) {
        Host *host = host_new();
        Arena *arena = host->arena;

        *host = *kernel;
        host->arena = arena;

        FOREACH(link, UNSHARE(host, host->links, host->n_links), host->n_links) {
                UNSHARE(host, link->addresses, link->n_addresses);
                UNSHARE(host, link->dscp, link->n_dscp);
        }
        FOREACH(device, UNSHARE(host, host->devices, host->n_devices), host->n_devices)
                UNSHARE(host, device->ports, device->n_ports);
        FOREACH(function, UNSHARE(host, host->functions, host->n_functions), host->n_functions) {
                UNSHARE(host, function->parameters, function->n_parameters);
                UNSHARE(host, function->knobs, function->n_knobs);
        }
        UNSHARE(host, host->routes, host->n_routes);
        UNSHARE(host, host->rules, host->n_rules);
        UNSHARE(host, host->hugepages, host->n_hugepages);
        UNSHARE(host, host->sysctl, host->n_sysctl);
        UNSHARE(host, host->drop_ins, host->n_drop_ins);
        UNSHARE(host, host->modules.items, host->modules.n);

        host_sort_routes(host);
        host_index(host);
        hide_unobserved(host, options);
        *ret = host;
        return 0;
}

int host_observe_users(Host *host, Error *error) {
        return 0;
}

/* Others have nothing here that a step could drop. A real kernel shows that part. */
int belongings_list(const BelongingQuery *query, Arena *arena, Belongings *ret, Error *error) {
        *ret = (Belongings){};
        return 0;
}

void link_list_own_sysctls(const char *link, Arena *arena, Strings *paths) {
}

int belonging_put(const Belonging *belonging, bool replace, Error *error) {
        abort();
}

int host_observe_identity(Host **ret, Error *error) {
        return host_observe(&(ObserveOptions){}, ret, error);
}

/* Only the engine changes this node, and it looks again after each of its rounds. */
static struct Watch {
        void (*changed)(void *userdata);
        void *userdata;
} subscriber;

void kernel_send_event(void) {
        subscriber.changed(subscriber.userdata);
}

int watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, Watch **ret) {
        subscriber = (Watch){ changed, userdata };
        *ret = &subscriber;
        return 0;
}

void watch_focus(Watch *watch, const Scope *scope, const Host *host) {
}

bool watch_take_news(Watch *watch) {
        return true;
}

void watch_free(Watch *watch) {
}

#define SAY(...) strings_add(arena, lines, arena_printf(arena, __VA_ARGS__))

static void describe_link(const Link *link, Arena *arena, Strings *lines) {
        SAY("link %s %s master %s manager %s", link->name, link->up ? "up" : "down", link->master ?: "none",
            link->manager ?: "none");
        SAY("arp %s %d %d", link->name, link->arp_ignore, link->arp_announce);
        SAY("pfc %s %d", link->name, link->pfc);
        if (streq(link->kind, "bond"))
                SAY("bond %s mode %u miimon %u", link->name, link->bond.mode, link->bond.miimon);

        /* Unless the file gives one, a child has what its parent had when it was made. */
        if (!link->parent)
                SAY("mtu %s %u", link->name, link->mtu);

        FOREACH(entry, link->dscp, link->n_dscp)
                SAY("dscp %s %u:%u", link->name, entry->dscp, entry->priority);
        FOREACH(address, link->addresses, link->n_addresses)
                SAY("address %s %s", link->name, PREFIX_TEXT(&address->prefix));
}

static void describe_system(Arena *arena, Strings *lines) {
        FOREACH(pool, kernel->hugepages, kernel->n_hugepages)
                SAY("hugepages %u %s %u", pool->numa_node, SIZE_TEXT((uint64_t) pool->size), pool->count);
        FOREACH(knob, kernel->sysctl, kernel->n_sysctl)
                SAY("sysctl %s %s", knob->name, knob->value);
        FOREACH(file, kernel->drop_ins, kernel->n_drop_ins)
                SAY("file %s %s", file->name, file->value);

        FOREACH(function, kernel->functions, kernel->n_functions) {
                SAY("vfs %s %d", function->pci, function->vfs);
                FOREACH(parameter, function->parameters, function->n_parameters)
                        if (parameter->mode != DEVLINK_PERMANENT)
                                SAY("devlink %s %s %s", function->pci, parameter->name, parameter->value);
        }
}

Strings kernel_describe(Arena *arena) {
        Strings *lines = ARENA_NEW(arena, Strings);

        FOREACH(link, kernel->links, kernel->n_links)
                describe_link(link, arena, lines);
        FOREACH(route, kernel->routes, kernel->n_routes)
                SAY("route %s via %s dev %s table %u metric %u", PREFIX_TEXT(&route->destination),
                    ADDRESS_TEXT(&route->gateway), route->netdev, route->table, route->metric);
        FOREACH(rule, kernel->rules, kernel->n_rules)
                SAY("rule %s table %u", PREFIX_TEXT(&rule->source), rule->table);
        FOREACH(device, kernel->devices, kernel->n_devices)
                SAY("device %s roce %u tos %d", device->name, device->ports->cm_version,
                    device->ports->cm_tos);

        describe_system(arena, lines);
        return *lines;
}
