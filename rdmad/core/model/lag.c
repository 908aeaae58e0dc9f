/* SPDX-License-Identifier: MIT */

#include "model/lag.h"
#include "model/driver.h"

bool same_card(const char *pci_a, const char *pci_b) {
        return strncmp(pci_a, pci_b, strcspn(pci_a, ".") + 1) == 0;
}

static const PciFunction *member_function(const Host *host, const char *member) {
        const Link *link = host_link(host, member);

        return link ? host_function(host, link->pci) : NULL;
}

static const Device *function_device(const Host *host, const PciFunction *function) {
        return function ? host_device_at(host, function->pci) : NULL;
}

size_t lag_count_devices(const Attachment *at, const Host *host) {
        size_t n = 0;

        FOREACH(device, host->devices, host->n_devices) {
                bool counted = FIND(member, at->members.items, at->members.n,
                                    function_device(host, member_function(host, *member)) == device);
                n += counted;
        }
        return n;
}

/* A system GUID decides if both have one, as a card with two PCI connectors has two bus addresses. */
static bool functions_share_card(const Host *host, const PciFunction *a, const PciFunction *b) {
        const Device *device_a = function_device(host, a), *device_b = function_device(host, b);

        if (device_a && device_b && device_a->system_guid && device_b->system_guid)
                return streq(device_a->system_guid, device_b->system_guid);
        return same_card(a->pci, b->pci);
}

static const char *driver_obstacle(const PciFunction *function, Arena *arena) {
        const Driver *driver = driver_find(function->driver);

        if (!driver->name || (driver->habits & HABIT_LAG))
                return NULL;
        return driver->in_a_bond ?: arena_printf(arena, "the driver %s has no RoCE LAG", driver->module);
}

static const char *member_obstacle(const Attachment *at, const char *member, const Host *host,
                                   Arena *arena) {
        const PciFunction *function = member_function(host, member);

        if (!function)
                return NULL;
        if (function->physical)
                return arena_printf(arena, "%s is a virtual function", member);
        if (function->vfs > 0)
                return arena_printf(arena, "%s has VFs on", member);

        FOREACH(link, host->links, host->n_links) {
                const PciFunction *other = host_function(host, link->pci);
                bool in_bond = strings_contain(&at->members, link->name);

                if (!other || other == function)
                        continue;
                if (in_bond && !functions_share_card(host, function, other))
                        return arena_printf(arena, "%s and %s are on two cards", member, link->name);
                if (!in_bond && !other->physical && link->layer == LAYER_ETHERNET &&
                    same_card(function->pci, other->pci) &&
                    link == link_find(host, &(PortMatch){ .by = PORT_BY_PCI, .value = other->pci }) &&
                    !strings_contain(&at->members, link->name))
                        return arena_printf(arena, "%s is on the same card, but not in the bond",
                                            link->name);
        }
        return NULL;
}

static const char *find_cause(const Attachment *at, const Host *host, Arena *arena) {
        const Link *link = host_link(host, at->trunk);
        BondMode mode = at->bond ? at->bond->options.mode : link->bond.mode;
        const char *cause = NULL;

        FOREACH(member, at->members.items, at->members.n)
                if (member_function(host, *member))
                        cause = cause ?: driver_obstacle(member_function(host, *member), arena);
        if (cause || lag_count_devices(at, host) == 0)
                return cause;

        if (mode != BOND_ACTIVE_BACKUP && mode != BOND_BALANCE_XOR && mode != BOND_802_3AD)
                return arena_printf(
                        arena,
                        "its mode is %s, and hardware takes only 802.3ad, active-backup and balance-xor",
                        word_of(&bond_mode_words, mode) ?: "unknown");

        FOREACH(member, at->members.items, at->members.n)
                cause = cause ?: member_obstacle(at, *member, host, arena);
        return cause;
}

const char *lag_find_obstacle(const Attachment *at, const Host *host, Arena *arena) {
        if (at->members.n == 0 || at->network->link != LINK_ROCE)
                return NULL;

        const char *cause = find_cause(at, host, arena);
        return cause ? arena_printf(arena, "%s will not become one RDMA device: %s", at->trunk, cause)
                     : NULL;
}

bool lag_is_awaited(const Attachment *at, const Host *host) {
        FOREACH(member, at->members.items, at->members.n) {
                const Link *link = host_link(host, *member);

                if (link && link->awaits_lag > 0)
                        return true;
        }
        return false;
}
