/* SPDX-License-Identifier: MIT */

/* eRPC, KRCore and LITE. Each has a part that is the same on every node, and one that is this node's. */

#include <inttypes.h>

#include "rdmactl/export/export.h"

#define ERPC_UDP_PORT 31850
#define ERPC_PROCESSES_MAX 32
#define NUMA_NODE_MAX 1023
#define LITE_TCP_PORT 18500

/* NULL unless this node has a port on the network. */
static const Attachment *own_attachment(const Export *e, int network) {
        const NetworkStatus *status = table_status(&e->view->report->table, export_network_name(e, network));

        return status && status->at.port ? &status->at : NULL;
}

/* The kernel numbers devices as they register, and libibverbs lists those that it can open in that order. */
static bool comes_before(const Device *a, const Device *b) {
        return a->index != b->index ? a->index < b->index : a < b;
}

static int device_position(const Host *host, const Device *device, bool in_verbs) {
        if (in_verbs && device->no_verbs)
                return -1;
        return SUM(int, other, host->devices, host->n_devices,
                   comes_before(other, device) && !(in_verbs && other->no_verbs));
}

static bool link_is_up(const Port *port) {
        return port->physical_state ? strcaseeq(port->physical_state, "LinkUp") : port->state > PORT_DOWN;
}

/* eRPC counts the ports whose link is up, over all devices. */
static int erpc_phy_port(const Host *host, const Attachment *at) {
        int position = 0;

        if (at->device->no_verbs || !link_is_up(at->port))
                return -1;

        FOREACH(device, host->devices, host->n_devices)
                if (!device->no_verbs)
                        FOREACH(port, device->ports, device->n_ports)
                                if (device == at->device ? port->number < at->port->number
                                                         : comes_before(device, at->device))
                                        position += link_is_up(port);
        return position;
}

static void note_erpc_port(Export *e, int network, uint64_t numa_node) {
        const Attachment *at = own_attachment(e, network);
        int phy_port = at ? erpc_phy_port(e->view->host, at) : -1;
        bool has_gid = at && at->gid;

        json_put(e->facts, "phy_port", json_count(phy_port));
        json_put(e->facts, "gid_index", json_number_or_null(has_gid, has_gid ? at->gid->index : 0));

        if (phy_port < 0 || !has_gid) {
                export_note(
                        e,
                        "phy_port and the GID index are unknown: run this on each node, once %s is ready there",
                        export_network_name(e, network));
                return;
        }

        export_note(e, "on this node, %s port %u is phy_port %d", at->device->name, at->port->number,
                    phy_port);
        export_note(e, "on this node, compile with kDefaultGIDIndex = %u and -DROCE=%s", at->gid->index,
                    at->network->link == LINK_ROCE ? "on" : "off");
        if (at->device->numa_node >= 0 && (uint64_t) at->device->numa_node != numa_node)
                export_note(e, "%s is on NUMA node %d; --numa %d puts the processes there", at->device->name,
                            at->device->numa_node, at->device->numa_node);
}

/* For a TCP or UDP side channel: by a network without RDMA, else by `network`, else by name. */
static const char *side_channel_host(const Export *e, const Node *node, int network) {
        Address address;

        if (export_address(e, node, export_network(e, LINK_IP, NULL), &address, NULL) >= 0 ||
            export_address(e, node, network, &address, NULL) >= 0)
                return arena_strdup(e->arena, ADDRESS_TEXT(&address));
        return export_name(e, node);
}

/* The process file allows no comments, so this node's part goes in the notes. */
int export_erpc(Export *e, Error *error) {
        int network = export_network(e, LINK_ROCE, error), r = network;
        uint64_t processes = 1, numa_node = 0;

        if (r >= 0)
                r = export_number(e, "slots", 1, ERPC_PROCESSES_MAX, &processes, error);
        if (r >= 0)
                r = export_number(e, "numa", 0, NUMA_NODE_MAX, &numa_node, error);
        if (r < 0)
                return r;

        FOREACH(node, e->nodes, e->n_nodes)
                for (uint64_t i = 0; i < processes && node_endpoint(e->roster, node, (size_t) network); i++)
                        fprintf(e->out, "%s %" PRIu64 " %" PRIu64 "\n", side_channel_host(e, node, network),
                                ERPC_UDP_PORT + i, numa_node);

        note_erpc_port(e, network, numa_node);
        return 0;
}

static int find_only_node(const Export *e, const char *role, const Node **ret, Error *error) {
        const Node *found = NULL;

        FOREACH(node, e->roster->nodes, e->roster->n_nodes) {
                if (!node_has_role(e->roster, node, role))
                        continue;
                if (found)
                        return error_set(error, -ENOTUNIQ,
                                         "both %s and %s have the role %s, which is for one node",
                                         export_name(e, found), export_name(e, node), role);
                found = node;
        }
        if (!found)
                return error_set(error, -ENOENT, "no node has the role %s", role);

        *ret = found;
        return 0;
}

int export_krcore(Export *e, Error *error) {
        int network = export_network(e, LINK_INFINIBAND, error), r;
        const Node *server;

        r = network < 0 ? network : find_only_node(e, "meta-server", &server, error);
        if (r < 0)
                return r;

        const char *name = export_name(e, server), *network_name = export_network_name(e, network);
        const Endpoint *endpoint = node_endpoint(e->roster, server, (size_t) network);
        if (!endpoint)
                return error_set(error, -ENOENT, "the meta server %s is not on %s", name, network_name);

        const Attachment *at = server == e->view->spec->self ? own_attachment(e, network) : NULL;
        Address gid = at && at->gid ? at->gid->gid : endpoint_gid(e->roster, endpoint);
        if (!address_is_set(&gid))
                return error_set(
                        error, -ENODATA,
                        "only %s knows its GID on %s: run this there, or put it in its row's `gids`", name,
                        network_name);

        if (e->roster->networks[network].link != LINK_INFINIBAND)
                export_note(e, "KRCore needs InfiniBand, which %s is not: its module will not load",
                            network_name);

        fprintf(e->out, "META_GID=%s\n", GID_TEXT(&gid));
        json_put(e->facts, "meta_server", json_text(name));
        json_put(e->facts, "meta_gid", json_gid(&gid));
        return 0;
}

static void write_lite_devices(Export *e, int network) {
        const Attachment *at = own_attachment(e, network);
        const Host *host = e->view->host;
        json_t *devices = json_array();

        if (!at)
                export_note(e,
                            "device positions are unknown: run this on each node, once it has a port on %s",
                            export_network_name(e, network));
        else
                fputs("\n# This node's devices: N in the manager's dev_list[N], and the module's order\n",
                      e->out);

        if (at)
                FOREACH(device, host->devices, host->n_devices) {
                        int in_verbs = device_position(host, device, true),
                            in_kernel = device_position(host, device, false);
                        json_t *json = json_object();

                        fprintf(e->out, "device %s dev_list %s module %d%s\n", device->name,
                                in_verbs < 0 ? "-" : arena_printf(e->arena, "%d", in_verbs), in_kernel,
                                device == at->device ? "  # use this one" : "");

                        json_put(json, "device", json_text(device->name));
                        json_put(json, "verbs_position", json_count(in_verbs));
                        json_put(json, "kernel_position", json_integer(in_kernel));
                        json_put(json, "chosen", json_boolean(device == at->device));
                        json_push(devices, json);
                }
        json_put(e->facts, "devices", devices);
}

int export_lite(Export *e, Error *error) {
        int network = export_network(e, LINK_INFINIBAND, error), r;
        const Node *manager;

        r = network < 0 ? network : find_only_node(e, "manager", &manager, error);
        if (r < 0)
                return r;

        const char *address = side_channel_host(e, manager, network);
        fprintf(e->out,
                "# Start the manager first. It is node 0.\n"
                "manager %s %s %d\n\n"
                "# A client's id is its turn to join, so start them one by one.\n",
                export_name(e, manager), address, LITE_TCP_PORT);

        json_t *clients = json_array();
        FOREACH(node, e->nodes, e->n_nodes)
                if (node->id != manager->id && node_endpoint(e->roster, node, (size_t) network)) {
                        json_push(clients, json_text(export_name(e, node)));
                        fprintf(e->out, "client %zu %s\n", json_array_size(clients), export_name(e, node));
                }

        json_put(e->facts, "manager", json_text(export_name(e, manager)));
        json_put(e->facts, "manager_address", json_text(address));
        json_put(e->facts, "manager_port", json_integer(LITE_TCP_PORT));
        json_put(e->facts, "join_order", clients);
        write_lite_devices(e, network);
        return 0;
}
