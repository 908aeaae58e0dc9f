/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "model/host-json.h"
#include "rdmactl/cli/grid.h"
#include "rdmactl/cli/view.h"

/* The networks on a port; with `gid`, those that have chosen that entry. */
static json_t *list_networks(const Table *table, const json_t *port, const json_t *gid) {
        json_t *names = json_array();

        FOREACH(status, table->statuses, table->n_statuses) {
                const Attachment *at = &status->at;

                if (at->port && streq(at->device->name, json_get_text(port, "device")) &&
                    at->port->number == json_get_number(port, "port") &&
                    (!gid || (at->gid && at->gid->index == json_get_number(gid, "index"))))
                        json_push(names, json_text(at->network->name));
        }
        return names;
}

static void mark_networks(json_t *ports, const Table *table) {
        json_t *port, *gid;
        size_t i, j;

        json_array_foreach(ports, i, port) {
                json_put(port, "networks", list_networks(table, port, NULL));
                json_array_foreach(json_object_get(port, "gids"), j, gid)
                        json_put(gid, "networks", list_networks(table, port, gid));
        }
}

/* Takes the idle VFs out of the list, and counts them in their physical function's entry. */
static json_t *fold_idle_vfs(const json_t *ports, const Host *host, Arena *arena) {
        size_t *counts = arena_alloc(arena, host->n_functions * sizeof(size_t)), i = 0;
        json_t *shown = json_array(), *entry;

        FOREACH_PORT(device, port, host) {
                const PciFunction *owner = idle_vf_find_owner(host, device, port);

                entry = json_array_get(ports, i++);
                if (owner && json_array_size(json_object_get(entry, "networks")) == 0)
                        counts[owner - host->functions]++;
                else
                        json_push(shown, json_incref(entry));
        }

        json_array_foreach(shown, i, entry) {
                const PciFunction *function = host_function(host, json_get_text(entry, "pci"));

                if (function)
                        json_put(entry, "idle_vfs",
                                 json_integer((json_int_t) TAKE(counts[function - host->functions], 0)));
        }
        return shown;
}

static void print_ports(const json_t *ports, Arena *arena) {
        Grid grid = grid_new(arena,
                             "PORT STATE LAYER RATE MTU LID NETDEV PCI NUMA DRIVER FIRMWARE GUID NETWORK");
        static const char *const keys[] = { "mtu",    "lid",      "netdev", "pci",     "numa_node",
                                            "driver", "firmware", "guid",   "networks" };
        const json_t *port;
        size_t i;

        json_array_foreach(ports, i, port) {
                json_int_t rate = json_get_number(port, "rate_mbps");

                grid_add_port(&grid, port);
                grid_add_state(&grid, json_get_text(port, "state"));
                grid_add_member(&grid, port, "link_layer");
                grid_add(&grid, rate > 0 ? arena_printf(arena, "%gG", (double) rate / 1000) : NULL);
                FOREACH(key, keys, ELEMENTSOF(keys))
                        grid_add_member(&grid, port, *key);

                json_int_t idle = json_get_number(port, "idle_vfs");
                if (idle == 0)
                        continue;

                grid_add(&grid, arena_printf(arena, "  %lld VF%s", idle, plural(idle)));
                grid_add(&grid, "idle");
                for (size_t column = 2; column < grid.headings.n; column++)
                        grid_add(&grid, "");
        }
        grid_print(&grid);
}

static void print_topology(const json_t *ports, Arena *arena) {
        static const char *const keys[] = { "netdev", "pci",          "numa_node", "cpus",
                                            "gpus",   "gpu_distance", "networks" };
        Grid grid = grid_new(arena, "PORT NETDEV PCI NUMA CPUS NEAREST-GPUS DISTANCE NETWORK");
        const json_t *port;
        size_t i;

        json_array_foreach(ports, i, port) {
                grid_add_port(&grid, port);
                FOREACH(key, keys, ELEMENTSOF(keys))
                        grid_add_member(&grid, port, *key);
        }
        grid_print(&grid);
}

static void add_gid(Grid *grid, const json_t *port, const json_t *gid) {
        const char *networks = json_to_cell(grid->arena, json_object_get(gid, "networks"));
        bool roce = streq(json_get_text(port, "link_layer"), "ethernet");
        Address address;

        grid_add_port(grid, port);
        grid_add_member(grid, gid, "index");
        grid_add_member(grid, gid, "gid");
        grid_add(grid, roce ? json_get_text(gid, "type") : NULL);
        grid_add_member(grid, gid, "netdev");
        grid_add(grid, roce && address_parse(json_get_text(gid, "gid") ?: "", &address) >= 0
                               ? ADDRESS_TEXT(&address)
                               : NULL);
        grid_add_coloured(grid, COLOUR_GOOD, networks ? arena_printf(grid->arena, "* %s", networks) : "");
}

static void print_gids(const json_t *ports, Arena *arena) {
        Grid grid = grid_new(arena, "PORT INDEX GID TYPE NETDEV ADDRESS CHOSEN");
        const json_t *port, *gid;
        size_t i, j;

        json_array_foreach(ports, i, port)
                json_array_foreach(json_object_get(port, "gids"), j, gid)
                        add_gid(&grid, port, gid);
        putchar('\n');
        grid_print(&grid);
}

static int devices_run(const Args *args, Error *error) {
        bool with_gids = args_flag(args, "gids");
        _cleanup_(view_done) View view = {};
        _cleanup_json_ json_t *ports = NULL;
        int r;

        r = view_load(&view, args,
                      &(ViewOptions){ .flags = args->json ? OBSERVE_PKEYS : 0, .lenient = true }, error);
        if (r < 0)
                return r;

        ports = host_ports_to_json(view.host, with_gids || args->json);
        mark_networks(ports, &view.report->table);

        if (args->json) {
                print_json(json_pack("{sOso}", "ports", ports, "why_no_devices",
                                     json_text(view.host->why_no_devices)));
                return EXIT_SUCCESS;
        }
        if (view.host->n_devices == 0) {
                print_line("No RDMA device: %s", view.host->why_no_devices ?: "the reason is unknown");
                return EXIT_SUCCESS;
        }

        _cleanup_json_ json_t *shown = fold_idle_vfs(ports, view.host, args->arena);
        (args_flag(args, "topology") ? print_topology : print_ports)(shown, args->arena);
        if (with_gids)
                print_gids(shown, args->arena);
        FOREACH(device, view.host->devices, view.host->n_devices)
                if (device->no_verbs)
                        print_line("%s: %s", device->name, device->no_verbs);
        return EXIT_SUCCESS;
}

DEFINE_VERB(devices) = {
        .name = "devices",
        .group = GROUP_LOOK,
        .summary = "Every RDMA port, under each of its names",
        .description =
                "Lists every port of every RDMA device, also of those that libibverbs cannot open.\n"
                "Idle virtual functions share one row under their physical function; --json lists each.",
        .options = OPTIONS({ "gids", NULL, "Add the GID table, with each network's entry marked" },
                           { "topology", NULL,
                             "Show the NUMA node, the CPUs and the nearest GPUs of each port" }),
        .reads_node = true,
        .run = devices_run,
};
