/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>

#include "model/host.h"
#include "model/keys.h"

/* The last of the numbers that FRR uses, which follow those of RTPROT_BGP and its kin. */
#define RTPROT_FRR_LAST 198
#define RTPROT_OPEN_R 99 /* RTPROT_OPENR, from Linux 5.12 */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

DEFINE_WORDS(link_layer_words, NULL, "infiniband", "ethernet");
DEFINE_WORDS(port_state_words, NULL, "down", "init", "armed", "active", "active-defer");
DEFINE_WORDS(address_state_words, "usable", "tentative", "duplicate");
DEFINE_WORDS(devlink_mode_words, "runtime", "driverinit", "permanent");
DEFINE_WORDS(devlink_type_words, NULL, "u8", "u16", "u32", "u64", "string", "bool");

Host *host_new(void) {
        Arena *arena = arena_new();
        Host *host = ARENA_NEW(arena, Host);

        host->arena = arena;
        return host;
}

void host_free(Host *host) {
        if (host)
                arena_free(host->arena);
}

Device *host_add_device(Host *host, const char *name) {
        Device *device = APPEND(host, devices);

        *device = (Device){
                .name = arena_strdup(host->arena, name), .index = -1, .awaits_udev = -1, .numa_node = -1
        };
        return device;
}

Port *device_add_port(Host *host, Device *device, uint32_t number) {
        Port *port = ARENA_APPEND(host->arena, device->ports, device->n_ports);

        *port = (Port){
                .number = number,
                .rate = -1,
                .lanes = -1,
                .mtu = -1,
                .max_mtu = -1,
                .lid = -1,
                .sm_lid = -1,
                .cm_tos = -1,
                .forced_class = -1,
        };
        return port;
}

Link *host_add_link(Host *host, const char *name, uint32_t ifindex) {
        Link *link = APPEND(host, links);

        *link = (Link){
                .name = arena_strdup(host->arena, name),
                .ifindex = ifindex,
                .pci_port = -1,
                .awaits_udev = -1,
                .awaits_lag = -1,
                .max_mtu = -1,
                .arp_ignore = -1,
                .arp_announce = -1,
                .vlan = -1,
                .pkey = -1,
                .pfc = -1,
        };
        return link;
}

PciFunction *host_add_function(Host *host, const char *pci) {
        PciFunction *function = APPEND(host, functions);

        *function = (PciFunction){
                .pci = arena_strdup(host->arena, pci),
                .numa_node = -1,
                .vfs = -1,
                .max_vfs = -1,
                .vf_number = -1,
        };
        return function;
}

static int compare_links(const void *a, const void *b) {
        return COMPARE(((const Link *) a)->ifindex, ((const Link *) b)->ifindex);
}

void host_sort_links(Host *host) {
        if (host->n_links == 0)
                return;

        qsort(host->links, host->n_links, sizeof(Link), compare_links);
        host->links_sorted = true;
}

Link *host_link_by_index(const Host *host, uint32_t ifindex) {
        if (host->links_sorted)
                return bsearch(&(Link){ .ifindex = ifindex }, host->links, host->n_links, sizeof(Link),
                               compare_links);

        return FIND(link, host->links, host->n_links, link->ifindex == ifindex);
}

static int compare_routes(const void *a, const void *b) {
        const Route *x = a, *y = b;
        int order = COMPARE(x->destination.length, y->destination.length);

        order = order ?: memcmp(&x->destination.address, &y->destination.address, sizeof(Address));
        order = order ?: COMPARE(x->table, y->table);
        order = order ?: COMPARE(x->metric, y->metric);
        return order ?: strcmp(x->netdev, y->netdev);
}

void host_sort_routes(Host *host) {
        if (host->n_routes > 0)
                qsort(host->routes, host->n_routes, sizeof(Route), compare_routes);
}

const Route *host_route(const Host *host, const Route *key) {
        return host->n_routes > 0 ? bsearch(key, host->routes, host->n_routes, sizeof(Route), compare_routes)
                                  : NULL;
}

Port *device_port(const Device *device, uint32_t number) {
        return FIND(port, device->ports, device->n_ports, port->number == number);
}

const char *link_value(const Link *link, const char *name) {
        return link ? named_value_find(link->values, link->n_values, name) : NULL;
}

const char *link_switch(const Link *link, const char *list, const char *name) {
        for (const char *p = link_value(link, list); p; p = strchr(p, ' ')) {
                const char *rest = startswith(p += *p == ' ', name);

                if (rest && *rest == '=')
                        return startswith(rest, "=on") ? "on" : "off";
        }
        return NULL;
}

const char *function_value(const PciFunction *function, const char *name) {
        return function ? named_value_find(function->values, function->n_values, name) : NULL;
}

void link_add_value(Host *host, Link *link, const char *name, const char *format, ...) {
        *ARENA_APPEND(host->arena, link->values,
                      link->n_values) = (NamedValue){ name, ARENA_FORMAT(host->arena, format) };
}

/* An empty slot is all zeros, or the subnet prefix alone. On Ethernet that can only be the default one, as
 * MLNX_OFED shows it: any other is an IPv6 address, or the MAC of an iWARP port. */
bool port_gid_is_set(const Port *port, const Address *gid) {
        if (port->layer == LAYER_INFINIBAND)
                return memcmp(&gid->bytes[8], (uint8_t[8]){}, 8) != 0;
        return address_is_set(gid) && !address_equal(gid, &(Address){ { 0xfe, 0x80 } });
}

const char *device_physical_function(const Host *host, const Device *device) {
        const PciFunction *function = host_function(host, device->pci);

        return function ? function->physical : device->subfunction_of;
}

const LinkAddress *link_address(const Link *link, const Address *address) {
        return FIND(entry, link->addresses, link->n_addresses,
                    address_equal(&entry->prefix.address, address));
}

/* The link's first routable address. IPv4 is preferred, as the frameworks prefer it. */
const Prefix *link_routable_address(const Link *link) {
        const Prefix *best = NULL;

        FOREACH(entry, link->addresses, link->n_addresses) {
                const Address *address = &entry->prefix.address;

                if (!address_is_link_local(address) &&
                    (!best || (address_is_ipv4(address) && !address_is_ipv4(&best->address))))
                        best = &entry->prefix;
        }
        return best;
}

bool link_is_tunable(const Host *host, const Link *link) {
        const PciFunction *function = host_function(host, link->pci);

        if (link->is_named || link->representor)
                return link->is_named;
        return link->in_scope &&
               (!function || !function->physical || link->stack->n_links > 1 || link_routable_address(link));
}

unsigned link_dscp_priorities(const Link *link, uint32_t dscp) {
        unsigned mask = 0;

        FOREACH(entry, link->dscp, link->n_dscp)
                if (entry->dscp == dscp && entry->priority < PRIORITIES)
                        mask |= 1U << entry->priority;
        return mask;
}

bool prefixes_share_subnet(const Prefix *a, const Prefix *b) {
        return address_is_ipv4(&a->address) && a->length == b->length && prefix_contains(a, &b->address);
}

bool link_shares_subnet(const Link *link, const Prefix *address) {
        return FIND(other, link->addresses, link->n_addresses,
                    !prefix_equal(&other->prefix, address) &&
                            prefixes_share_subnet(&other->prefix, address));
}

const FirmwareKnob *function_knob(const PciFunction *function, const char *name) {
        return FIND(knob, function->knobs, function->n_knobs, strcaseeq(knob->name, name));
}

/* Before Linux 5.18 the kernel does not mark its own link-local address. Unlike a person's fe80::1, that
 * fills the whole lower half. */
bool link_address_is_automatic(const LinkAddress *entry) {
        const Address *address = &entry->prefix.address;

        return entry->automatic ||
               (address_is_link_local(address) && memcmp(&address->bytes[8], (uint8_t[4]){}, 4) != 0);
}

bool route_protocol_is_automatic(int32_t protocol) {
        switch (protocol) {
        case RTPROT_REDIRECT:
        case RTPROT_KERNEL:
        case RTPROT_GATED ... RTPROT_NTK:
        case RTPROT_MROUTED:
        case RTPROT_KEEPALIVED:
        case RTPROT_BABEL:
        case RTPROT_OPEN_R:
        case RTPROT_BGP ... RTPROT_FRR_LAST:
                return true;
        default:
                return false;
        }
}

bool port_management_has_failed(const Port *port) {
        return port->state == PORT_ACTIVE && port->management_failed;
}

void host_find_gpus(Host *host, const Topology *topology) {
        FOREACH(device, host->devices, host->n_devices) {
                const char *physical = device_physical_function(host, device);

                device->gpu_distance = topology_nearest_gpus(topology, physical ?: device->pci, host->arena,
                                                             &device->gpus);
        }
}

Identity host_identity(const Host *host, Arena *arena) {
        Address *addresses = NULL;
        size_t n = 0;

        FOREACH(address, host->addresses, host->n_addresses)
                *ARENA_APPEND(arena, addresses, n) = *address;
        FOREACH(link, host->links, host->n_links)
                FOREACH(entry, link->addresses, link->n_addresses)
                        *ARENA_APPEND(arena, addresses, n) = entry->prefix.address;

        return (Identity){
                .name = host->node, .hostname = host->hostname, .addresses = addresses, .n_addresses = n
        };
}
