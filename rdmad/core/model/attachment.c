/* SPDX-License-Identifier: MIT */

#include <net/if.h>

#include "model/attachment.h"

static bool link_matches(const Link *link, const PortMatch *match) {
        /* A bond or a VLAN borrows the MAC of a port, and a representor its PCI address. */
        if (link->parent || link_is_bond(link))
                return false;
        if (match->by == PORT_BY_MAC)
                return streq(link->permanent_mac ?: link->mac, match->value);
        return match->by == PORT_BY_PCI && streq(link->pci, match->value) && !link->representor &&
               (match->number == 0 || link->pci_port == (int32_t) match->number);
}

/* Lower is better. Where the driver gives no port names, this is all that tells a port from a representor.
 */
static uint64_t link_rank(const Host *host, const Link *link) {
        const Device *device = host_device_at(host, link->pci);
        bool named = device && FIND(port, device->ports, device->n_ports, streq(port->netdev, link->name));

        return (uint64_t) !named << 32 | link->ifindex;
}

const Link *link_find(const Host *host, const PortMatch *match) {
        const Link *best = NULL;

        if (match->by == PORT_BY_NETDEV || match->by == PORT_BY_BOND)
                return host_link(host, match->value);

        FOREACH(link, host->links, host->n_links)
                if (link_matches(link, match) && (!best || link_rank(host, link) < link_rank(host, best)))
                        best = link;
        return best;
}

bool port_serves(const Host *host, const Device *device, const Port *port, const Link *link) {
        return link_rests_on(link, port_link(host, device, port));
}

const PciFunction *idle_vf_find_owner(const Host *host, const Device *device, const Port *port) {
        const PciFunction *function = device->soft ? NULL : host_function(host, device->pci);
        const Link *own = port_link(host, device, port);

        if (!function || !host_device_at(host, function->physical) || device->n_users > 0)
                return NULL;
        if (own && (own->stack->n_links > 1 || link_routable_address(own)))
                return NULL;
        return host_function(host, function->physical);
}

LinkType port_link_type(const Device *device, const Port *port) {
        if (port->layer == LAYER_INFINIBAND)
                return LINK_INFINIBAND;
        return streq(device->protocol, "iw") || streq(device->soft, "siw") ? LINK_IWARP : LINK_ROCE;
}

const Gid *port_find_gid(const Port *port, const Address *address, RoceVersion version, const char *netdev) {
        if (version == ROCE_UNSET)
                version = FIND(gid, port->gids, port->n_gids, gid->version == ROCE_V2) ? ROCE_V2 : ROCE_V1;

        /* Kernels that tell neither type nor netdev had only v1. */
        return FIND(gid, port->gids, port->n_gids,
                    address_equal(&gid->gid, address) &&
                            (gid->version == ROCE_UNSET
                                     ? version == ROCE_V1
                                     : gid->version == version && streq(gid->netdev, netdev)));
}

static const LinkAddress *link_address_in(const Link *link, const NetworkSpec *network) {
        return network->has_subnet ? FIND(entry, link->addresses, link->n_addresses,
                                          prefix_contains(&network->subnet, &entry->prefix.address))
                                   : NULL;
}

/* The node's own address beats any other in the subnet, and a real port beats an overlay. */
static const Link *link_find_by_address(const Host *host, const NetworkSpec *network) {
        const Link *best = NULL;
        int best_score = 0;

        FOREACH(link, host->links, host->n_links) {
                bool real = !link->kind || link_is_bond(link) || link->vlan >= 0 || link->pkey >= 0;
                int score = link_address(link, &network->address) ? 3 + real
                            : link_address_in(link, network)      ? 1 + real
                                                                  : 0;

                if (score > best_score) {
                        best = link;
                        best_score = score;
                }
        }
        return best;
}

static bool port_matches(const Device *device, const Port *port, const NetworkSpec *network) {
        const PortMatch *match = &network->port;

        if (port->internal || (match->number != 0 && port->number != match->number))
                return false;
        if (match->by == PORT_BY_PCI)
                return !device->soft && streq(device->pci, match->value);
        if (match->by == PORT_BY_GUID)
                return streq(device->guid, match->value) ||
                       (port->n_gids > 0 && streq(GUID_TEXT(&port->gids[0].gid), match->value));

        return match->by == PORT_BY_ADDRESS && network->addressing == ADDRESSING_NONE &&
               port->layer == LAYER_INFINIBAND;
}

/* For a port that is named by something other than its netdev, and so need not have one. */
static void find_port_directly(Attachment *at, const Host *host) {
        size_t n = 0;

        FOREACH_PORT(device, port, host)
                if (port_matches(device, port, at->network) && n++ == 0) {
                        at->device = device;
                        at->port = port;
                }

        if (n > 1 && at->network->port.by == PORT_BY_ADDRESS) {
                at->why_no_port = "there are several InfiniBand ports; name one with `port`";
                at->device = NULL;
                at->port = NULL;
        }
}

static const char *find_base(Attachment *at, const Host *host) {
        const NetworkSpec *network = at->network;
        const PortMatch *match = &network->port;

        const Link *link = match->by == PORT_BY_ADDRESS ? link_find_by_address(host, network)
                                                        : link_find(host, match);

        if (link_is_under_netvsc(link))
                return link->master;
        if (match->by == PORT_BY_NETDEV || match->by == PORT_BY_BOND)
                return match->value;
        if (link)
                return match->by == PORT_BY_ADDRESS && link->parent && (network->vlan || network->pkey)
                               ? link->parent
                               : link->name;

        find_port_directly(at, host);
        return at->port ? at->port->netdev : NULL;
}

static const char *explain_no_port(const NetworkSpec *network, Arena *arena) {
        if (network->port.by != PORT_BY_ADDRESS)
                return arena_printf(arena, "no port has %s %s", word_of(&port_by_words, network->port.by),
                                    network->port.value);
        if (network->addressing == ADDRESSING_NONE || !network->has_subnet)
                return "there is no InfiniBand port";

        return arena_printf(arena, "no link has an address in %s, and the network names no `port`",
                            PREFIX_TEXT(&network->subnet));
}

static bool same_partition(int32_t a, uint16_t b) {
        return a >= 0 && ((uint32_t) a | PKEY_FULL_MEMBER) == (b | PKEY_FULL_MEMBER);
}

/* The name for the network's VLAN or partition. One that exists already keeps its name. */
static const char *child_name(const char *base, const NetworkSpec *network, const Host *host, Arena *arena) {
        FOREACH(link, host->links, host->n_links)
                if (network->vlan ? streq(link->parent, base) && link->vlan == network->vlan
                                  : streq(link->parent ?: link->name, base) &&
                                            same_partition(link->pkey, network->pkey))
                        return link->name;

        const char *suffix = network->vlan ? arena_printf(arena, ".%u", network->vlan)
                                           : arena_printf(arena, ".%04x", network->pkey | PKEY_FULL_MEMBER);
        int room = IFNAMSIZ - 1 - (int) strlen(suffix);

        if ((int) strlen(base) <= room)
                return arena_printf(arena, "%s%s", base, suffix);

        /* Long names differ at their ends, which have to be cut, so a hash takes their place. */
        return arena_printf(arena, "%.*s_%04x%s", room - 5, base,
                            (unsigned) (hash_bytes(HASH_INIT, base, strlen(base)) & 0xffff), suffix);
}

static void find_members(Attachment *at, const Host *host, Arena *arena) {
        if (at->bond) {
                FOREACH(match, at->bond->members, at->bond->n_members) {
                        const Link *link = link_find(host, match);

                        strings_add(arena, &at->members, link ? link->name : match->value);
                }
                return;
        }

        const Link *trunk = host_link(host, at->trunk);
        if (link_is_bond(trunk))
                FOREACH(link, trunk->stack->links, trunk->stack->n_links)
                        if ((*link)->master_link == trunk)
                                strings_add(arena, &at->members, (*link)->name);
}

static void find_links(Attachment *at, const Spec *spec, const Host *host, Arena *arena) {
        const NetworkSpec *network = at->network;
        const Link *base = host_link(host, at->base);

        at->netdev = network->vlan || network->pkey ? child_name(at->base, network, host, arena) : at->base;
        at->trunk = base && base->parent ? base->parent : at->base;
        at->bond = spec_find_bond(spec, at->trunk);
        find_members(at, host, arena);
}

static Prefix find_address(const Attachment *at, const Host *host) {
        const NetworkSpec *network = at->network;
        const Link *link = host_link(host, at->netdev);

        if (network->addressing == ADDRESSING_STATIC)
                return (Prefix){ network->address, network->prefix };

        const LinkAddress *found = link && network->addressing == ADDRESSING_AUTO
                                           ? link_address_in(link, network)
                                           : NULL;
        return found ? found->prefix : (Prefix){};
}

static const Gid *find_gid(const Attachment *at, const Port *port) {
        if (at->network->link == LINK_ROCE)
                return port_find_gid(port, &at->address.address, at->network->roce, at->netdev);

        return port->n_gids > 0 ? &port->gids[0] : NULL;
}

/* Without hardware LAG, each member of a bond has a device, and not each has the GID. */
static void find_serving_port(Attachment *at, const Host *host) {
        const Link *base = host_link(host, at->base);
        int best = 0;

        if (!base)
                return;

        FOREACH(ref, base->stack->ports, base->stack->n_ports) {
                int score = 1 + !ref->device->soft + 2 * (ref->port->state == PORT_ACTIVE) +
                            4 * !!find_gid(at, ref->port) +
                            8 * (port_link_type(ref->device, ref->port) == at->network->link);

                if (score > best && port_serves(host, ref->device, ref->port, base)) {
                        at->device = ref->device;
                        at->port = ref->port;
                        best = score;
                }
        }
}

/* A table can hold a partition twice. Full membership is the one that reaches every peer. */
const Pkey *port_find_pkey(const Port *port, uint16_t wanted) {
        const Pkey *found = NULL;

        FOREACH(pkey, port->pkeys, port->n_pkeys)
                if (wanted ? same_partition((int32_t) pkey->pkey, wanted) &&
                                     (!found || pkey->pkey > found->pkey)
                           : pkey->index == 0)
                        found = pkey;
        return found;
}

Attachment attachment_find(const Spec *spec, const NetworkSpec *network, const Host *host, Arena *arena) {
        Attachment at = { .network = network };

        at.base = find_base(&at, host);
        if (at.base)
                find_links(&at, spec, host, arena);
        else if (!at.port && !at.why_no_port)
                at.why_no_port = explain_no_port(network, arena);

        at.address = find_address(&at, host);
        if (network->link != LINK_IP && !at.port)
                find_serving_port(&at, host);
        if (at.port) {
                at.gid = find_gid(&at, at.port);
                at.pkey = port_find_pkey(at.port, network->pkey);
        }
        return at;
}

Strings attachment_cabled_links(const Attachment *at, Arena *arena) {
        Strings links = {};

        if (at->members.n > 0)
                return at->members;
        if (at->trunk)
                strings_add(arena, &links, at->trunk);
        return links;
}

const char *attachment_member_fault(const Attachment *at, const Host *host, const char *member) {
        const Link *link = host_link(host, member);

        if (!link)
                return "is missing";
        return streq(link->master, at->trunk) ? link->member_fault : "has not joined";
}
