/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <stdio.h>

#include "model/scope.h"

void scope_add_port(Scope *scope, const PortMatch *port, Arena *arena) {
        /* A GUID names an RDMA device, and the links of all those are in scope. */
        Strings *list = port->by == PORT_BY_MAC   ? &scope->macs
                        : port->by == PORT_BY_PCI ? &scope->functions
                                                  : &scope->names;

        if (port->value && port->by != PORT_BY_GUID && !strings_contain(list, port->value))
                strings_add(arena, list, arena_strdup(arena, port->value));
}

void scope_add_link(Scope *scope, const char *name, Arena *arena) {
        scope_add_port(scope, &(PortMatch){ .by = PORT_BY_NETDEV, .value = name }, arena);
}

Scope scope_of(const Spec *spec, Arena *arena) {
        Scope scope = { .spec = spec };

        FOREACH(network, spec->networks, spec->n_networks)
                if (network->joined)
                        scope_add_port(&scope, &network->port, arena);
        FOREACH(bond, spec->bonds, spec->n_bonds) {
                strings_add(arena, &scope.names, bond->name);
                FOREACH(member, bond->members, bond->n_members)
                        scope_add_port(&scope, member, arena);
        }
        FOREACH(sriov, spec->sriov, spec->n_sriov)
                scope_add_port(&scope, &sriov->port, arena);
        FOREACH(firmware, spec->firmware, spec->n_firmware)
                scope_add_port(&scope, &(PortMatch){ .by = PORT_BY_PCI, .value = firmware->pci }, arena);
        return scope;
}

/* The hash does not depend on the order. */
static uint64_t hash_strings(const Strings *strings) {
        return SUM(uint64_t, item, strings->items, strings->n, hash_bytes(HASH_INIT, *item, strlen(*item)));
}

static bool is_found_by_address(const NetworkSpec *network) {
        return network->joined && network->has_subnet && network->port.by == PORT_BY_ADDRESS;
}

ShortText scope_digest(const Scope *scope) {
        uint64_t hash = hash_strings(&scope->names) + hash_strings(&scope->macs) +
                        hash_strings(&scope->functions);
        const Spec *spec = scope->spec;
        ShortText t;

        if (spec && !spec->self)
                hash = hash_bytes(hash, &spec->roster.digest, sizeof(spec->roster.digest));
        if (spec)
                FOREACH(network, spec->networks, spec->n_networks)
                        if (is_found_by_address(network))
                                hash = hash_bytes(hash, &network->subnet, sizeof(network->subnet));

        snprintf(t.text, sizeof(t.text), "%016" PRIx64, hash);
        return t;
}

bool scope_has_address(const Scope *scope, const Address *address) {
        const Spec *spec = scope->spec;

        if (spec)
                FOREACH(network, spec->networks, spec->n_networks)
                        if (is_found_by_address(network) && prefix_contains(&network->subnet, address))
                                return true;
        return spec && !spec->self && roster_find_address(&spec->roster, address);
}

static bool scope_names_link(const Scope *scope, const Link *link) {
        return strings_contain(&scope->names, link->name) ||
               strings_contain(&scope->macs, link->permanent_mac ?: link->mac) ||
               (link->pci && !link->representor && strings_contain(&scope->functions, link->pci));
}

bool scope_has_link(const Scope *scope, const Host *host, const Link *link, bool pci_known) {
        const PciFunction *function = link->pci ? host_function(host, link->pci) : NULL;
        bool may_be_any = !pci_known && link_is_physical(link);

        if (link->layer == LAYER_INFINIBAND || scope_names_link(scope, link) ||
            (may_be_any && scope->functions.n > 0))
                return true;
        if (function && (strings_contain(&scope->functions, function->pci) ||
                         strings_contain(&scope->functions, function->physical)))
                return true;

        FOREACH(entry, link->addresses, link->n_addresses)
                if (scope_has_address(scope, &entry->prefix.address))
                        return true;

        /* A device over a hardware LAG names no netdev while no member is active. */
        FOREACH_PORT(device, port, host)
                if (streq(port->netdev, link->name) || (!port->netdev && may_be_any) ||
                    (link->pci && streq(device->pci, link->pci)))
                        return true;
        return false;
}

/* Puts `to` in scope if `from` is. Returns whether that changed anything. */
static bool pass_on(const Link *from, Link *to) {
        return from && to && from->in_scope && !TAKE(to->in_scope, true);
}

void scope_mark_links(const Scope *scope, Host *host, bool pci_known) {
        FOREACH(link, host->links, host->n_links) {
                link->in_scope = link->in_scope || scope_has_link(scope, host, link, pci_known);
                link->is_named = scope_names_link(scope, link);
        }

        for (bool spread = true; TAKE(spread, false);)
                FOREACH(link, host->links, host->n_links) {
                        Link *parent = link->parent ? host_link_by_index(host, link->relation.parent) : NULL;
                        Link *master = link->master ? host_link_by_index(host, link->relation.master) : NULL;

                        spread |= pass_on(link, parent);
                        spread |= pass_on(parent, link);
                        spread |= pass_on(link, master);

                        /* Scope spreads to a bond's members, but not to a bridge's ports, which are
                         * containers' and guests'. */
                        spread |= link_is_bond(master) && pass_on(master, link);
                }
}
