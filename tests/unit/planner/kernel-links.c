/* SPDX-License-Identifier: MIT */

/* Netdevs, bonds, VLANs and partitions. */

#include <linux/ip.h>

#include "host/link.h"
#include "tests/unit/planner/kernel.h"

#define INDEX_MAX 1024U

/* What each member of a bond had when it joined. */
static uint32_t mtu_before_joining[INDEX_MAX];

#define FOREACH_LINK(other, condition)                 \
        FOREACH(other, kernel->links, kernel->n_links) \
                if (condition)
#define FOREACH_VLAN(child, link) \
        FOREACH_LINK(child, (child)->vlan >= 0 && streq((child)->parent, (link)->name))
#define FOREACH_MEMBER(member, bond) FOREACH_LINK(member, streq((member)->master, (bond)->name))

Link *kernel_add_link(const char *name, const char *kind) {
        Link *link = host_add_link(kernel, name, kernel_next_index());

        assert(link->ifindex < INDEX_MAX);
        link->kind = kind;
        link->layer = LAYER_ETHERNET;
        link->mtu = 1500;
        link->max_mtu = 65535;
        link->arp_ignore = link->arp_announce = 0;
        return link;
}

/* VLANs follow their parent, both ways. */
static void set_up(Link *link, bool up) {
        if (link->up == up)
                return;

        link->up = up;
        if (!up) {
                kernel_drop_routes(link, AF_INET);
                kernel_drop_ipv6(link);
        }
        FOREACH_VLAN(child, link)
        set_up(child, up);
}

int link_set_up(uint32_t ifindex, bool up, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex);

        if (!link)
                return refuse(error, -ENODEV);
        if (up && link->vlan >= 0 && !host_link(kernel, link->parent)->up)
                return refuse(error, -ENETDOWN);

        set_up(link, up);
        return 0;
}

static void set_mtu(Link *link, uint32_t mtu) {
        link->mtu = mtu;
        FOREACH_MEMBER(member, link)
        set_mtu(member, mtu);
        FOREACH_VLAN(child, link)
        set_mtu(child, MIN(child->mtu, mtu));
}

int link_set_mtu(uint32_t ifindex, uint32_t mtu, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex);

        if (!link)
                return refuse(error, -ENODEV);
        if (mtu > (uint32_t) link->max_mtu)
                return refuse(error, -EINVAL);
        if (link->vlan >= 0 && mtu > host_link(kernel, link->parent)->mtu)
                return refuse(error, -ERANGE);

        set_mtu(link, mtu);
        return 0;
}

static void release(Link *member) {
        member->master = NULL;
        set_up(member, false);
        set_mtu(member, mtu_before_joining[member->ifindex]);
        kernel_update_lag();
}

int link_set_master(uint32_t ifindex, uint32_t master, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex), *bond = host_link_by_index(kernel, master);

        if (!link || (master != 0 && !bond))
                return refuse(error, -ENODEV);
        if (bond && streq(link->master, bond->name))
                return 0;
        if (link->master)
                release(link);
        if (!bond)
                return 0;
        if (link->up)
                return refuse(error, -EPERM);

        mtu_before_joining[ifindex] = link->mtu;
        link->master = bond->name;
        set_mtu(link, bond->mtu);
        set_up(link, true);
        kernel_update_lag();
        return 0;
}

int link_set_ipv4_option(uint32_t ifindex, int option, uint32_t value, Error *error) {
        Link *link = host_link_by_index(kernel, ifindex);

        if (!link)
                return refuse(error, -ENODEV);

        if (option == IPV4_DEVCONF_PROMOTE_SECONDARIES)
                link->promotes_secondaries = value;
        else
                *(option == IPV4_DEVCONF_ARP_IGNORE ? &link->arp_ignore
                                                    : &link->arp_announce) = (int32_t) value;
        return 0;
}

int link_set_mac(uint32_t ifindex, const char *mac, Error *error) {
        host_link_by_index(kernel, ifindex)->mac = arena_strdup(kernel->arena, mac);
        return 0;
}

int link_add_bond(const char *name, const char *mac, const BondOptions *options, Error *error) {
        if (host_link(kernel, name))
                return refuse(error, -EEXIST);

        Link *bond = kernel_add_link(name, "bond");
        bond->bond = *options;
        bond->mac = arena_strdup(kernel->arena, mac);
        return 0;
}

int link_change_bond(const Link *bond, const BondOptions *options, Error *error) {
        Link *link = host_link(kernel, bond->name);
        LacpRate rate = options->mode == BOND_802_3AD ? options->lacp_rate : link->bond.lacp_rate;

        if (link->up && (options->mode != link->bond.mode || rate != link->bond.lacp_rate))
                return refuse(error, -EBUSY);
        FOREACH_MEMBER(member, link)
        if (options->mode != link->bond.mode)
                return refuse(error, -ENOTEMPTY);

        link->bond = *options;
        link->bond.lacp_rate = rate;
        return 0;
}

static int add_child(const char *name, uint32_t parent, int32_t vlan, int32_t pkey, Error *error) {
        if (!host_link_by_index(kernel, parent))
                return refuse(error, -ENODEV);
        if (host_link(kernel, name))
                return refuse(error, -EEXIST);

        Link *link = kernel_add_link(name, vlan >= 0 ? "vlan" : "ipoib");
        const Link *lower = host_link_by_index(kernel, parent);
        link->parent = lower->name;
        link->layer = lower->layer;
        link->mtu = lower->mtu;
        link->vlan = vlan;
        link->pkey = pkey;
        return 0;
}

int link_add_vlan(const char *name, uint32_t parent, uint16_t id, Error *error) {
        return add_child(name, parent, id, -1, error);
}

int link_add_partition(const char *name, uint32_t parent, uint16_t pkey, Error *error) {
        return add_child(name, parent, -1, pkey | 0x8000, error);
}

void kernel_remove_link(const char *name) {
        Link *link = host_link(kernel, name);

        set_up(link, false);
        FOREACH_MEMBER(member, link)
        release(member);

        REMOVE_IF(device, kernel->devices, kernel->n_devices, streq(device->ports->netdev, name));
        REMOVE_IF(other, kernel->links, kernel->n_links,
                  streq(other->name, name) || streq(other->parent, name));
}

int link_delete(uint32_t ifindex, Error *error) {
        const Link *link = host_link_by_index(kernel, ifindex);

        if (!link)
                return refuse(error, -ENODEV);
        if (!link->parent && !streq(link->kind, "bond"))
                return refuse(error, -EOPNOTSUPP);

        kernel_remove_link(link->name);
        return 0;
}
