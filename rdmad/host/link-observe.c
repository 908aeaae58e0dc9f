/* SPDX-License-Identifier: MIT */

#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/if_bonding.h>
#include <linux/ip.h>
#include <linux/rtnetlink.h>
#include <stdio.h>

#include "host/link.h"
#include "host/netlink.h"

/* What a link says in terms of other links, which may come later in the dump. */
typedef struct Relation {
        uint32_t parent, master;
        int64_t aggregator; /* of a bond, the active one */
        bool has_partner;
} Relation;

typedef struct LinkDump {
        Host *host;
        Relation *relations; /* one for each link */
        size_t n_relations;
} LinkDump;

static bool is_zero(const struct nlattr *attribute) {
        for (int i = 0; attribute && i < nla_len(attribute); i++)
                if (((const uint8_t *) nla_data(attribute))[i] != 0)
                        return false;
        return true;
}

static const char *parse_mac(Arena *arena, const struct nlattr *attribute) {
        if (is_zero(attribute))
                return NULL;

        size_t n = (size_t) nla_len(attribute);
        char *text = arena_alloc(arena, 3 * n + 1);

        for (size_t i = 0; i < n; i++)
                snprintf(text + 3 * i, 4, "%02x:", ((const uint8_t *) nla_data(attribute))[i]);
        text[3 * n - 1] = '\0';
        return text;
}

static void parse_bond(Link *link, Relation *relation, struct nlattr *data) {
        struct nlattr *bond[IFLA_BOND_MAX + 1], *lacp[IFLA_BOND_AD_INFO_MAX + 1];

        NETLINK_PARSE_NEST(bond, data);
        link->bond = (BondOptions){
                .mode = (BondMode) netlink_number(bond[IFLA_BOND_MODE], 0),
                .miimon = (uint32_t) netlink_number(bond[IFLA_BOND_MIIMON], 0),
                .lacp_rate = (LacpRate) netlink_number(bond[IFLA_BOND_AD_LACP_RATE], 0),
                .xmit_hash_policy = (HashPolicy) netlink_number(bond[IFLA_BOND_XMIT_HASH_POLICY], 0),
        };

        NETLINK_PARSE_NEST(lacp, bond[IFLA_BOND_AD_INFO]);
        relation->aggregator = netlink_number(lacp[IFLA_BOND_AD_INFO_AGGREGATOR], -1);
        relation->has_partner = !is_zero(lacp[IFLA_BOND_AD_INFO_PARTNER_MAC]);
}

static void parse_member(Link *link, Relation *relation, struct nlattr *data) {
        struct nlattr *member[IFLA_BOND_SLAVE_MAX + 1];

        NETLINK_PARSE_NEST(member, data);
        relation->aggregator = netlink_number(member[IFLA_BOND_SLAVE_AD_AGGREGATOR_ID], -1);
        relation->has_partner = netlink_number(member[IFLA_BOND_SLAVE_AD_PARTNER_OPER_PORT_STATE], 0) &
                                LACP_STATE_SYNCHRONIZATION;
        if (!link->carrier ||
            netlink_number(member[IFLA_BOND_SLAVE_MII_STATUS], BOND_LINK_UP) != BOND_LINK_UP)
                link->member_fault = "has no carrier";
}

static int32_t nested_number(struct nlattr *nest, int type) {
        return (int32_t) netlink_number(nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL, -1);
}

static void parse_kind(Arena *arena, Link *link, Relation *relation, struct nlattr *nest) {
        struct nlattr *info[IFLA_INFO_MAX + 1];

        NETLINK_PARSE_NEST(info, nest);
        link->kind = arena_strdup(arena, netlink_string(info[IFLA_INFO_KIND]));

        if (streq(link->kind, "bond"))
                parse_bond(link, relation, info[IFLA_INFO_DATA]);
        else if (streq(link->kind, "vlan"))
                link->vlan = nested_number(info[IFLA_INFO_DATA], IFLA_VLAN_ID);
        else if (streq(link->kind, "ipoib"))
                link->pkey = nested_number(info[IFLA_INFO_DATA], IFLA_IPOIB_PKEY);

        if (streq(netlink_string(info[IFLA_INFO_SLAVE_KIND]), "bond"))
                parse_member(link, relation, info[IFLA_INFO_SLAVE_DATA]);
}

static void parse_ipv4_options(Link *link, struct nlattr *nest) {
        struct nlattr *families[AF_INET + 1], *inet[IFLA_INET_MAX + 1];

        NETLINK_PARSE_NEST(families, nest);
        NETLINK_PARSE_NEST(inet, families[AF_INET]);
        if (!inet[IFLA_INET_CONF] ||
            (size_t) nla_len(inet[IFLA_INET_CONF]) < IPV4_DEVCONF_ARP_IGNORE * sizeof(int32_t))
                return;

        const int32_t *options = nla_data(inet[IFLA_INET_CONF]);
        link->arp_ignore = options[IPV4_DEVCONF_ARP_IGNORE - 1];
        link->arp_announce = options[IPV4_DEVCONF_ARP_ANNOUNCE - 1];
}

static void on_link(struct nlmsghdr *reply, void *userdata) {
        const struct ifinfomsg *info = nlmsg_data(reply);
        struct nlattr *table[IFLA_MAX + 1];
        LinkDump *dump = userdata;
        Arena *arena = dump->host->arena;

        NETLINK_PARSE(table, reply, sizeof(*info));
        if (!netlink_string(table[IFLA_IFNAME]))
                return;

        Link *link = host_add_link(dump->host, netlink_string(table[IFLA_IFNAME]),
                                   (uint32_t) info->ifi_index);
        link->layer = info->ifi_type == ARPHRD_ETHER        ? LAYER_ETHERNET
                      : info->ifi_type == ARPHRD_INFINIBAND ? LAYER_INFINIBAND
                                                            : LAYER_UNKNOWN;
        link->mac = parse_mac(arena, table[IFLA_ADDRESS]);
        link->permanent_mac = parse_mac(arena, table[IFLA_PERM_ADDRESS]);
        link->up = info->ifi_flags & IFF_UP;
        link->carrier = info->ifi_flags & IFF_LOWER_UP;
        link->mtu = (uint32_t) netlink_number(table[IFLA_MTU], 0);
        link->max_mtu = (int32_t) netlink_number(table[IFLA_MAX_MTU], 0) ?: -1;

        Relation *relation = ARENA_APPEND(arena, dump->relations, dump->n_relations);
        relation->master = (uint32_t) netlink_number(table[IFLA_MASTER], 0);
        parse_kind(arena, link, relation, table[IFLA_LINKINFO]);
        parse_ipv4_options(link, table[IFLA_AF_SPEC]);

        /* IFLA_LINK also names a veth's other end, and may be an index in another namespace. */
        if (!table[IFLA_LINK_NETNSID] && !streq(link->kind, "veth"))
                relation->parent = (uint32_t) netlink_number(table[IFLA_LINK], 0);
}

static void relate(const LinkDump *dump, size_t i) {
        const Relation *relation = &dump->relations[i];
        Link *link = &dump->host->links[i];
        const Link *parent = relation->parent ? host_link_by_index(dump->host, relation->parent) : NULL;
        const Link *master = relation->master ? host_link_by_index(dump->host, relation->master) : NULL;

        if (parent && parent != link)
                link->parent = parent->name;
        if (!master)
                return;

        link->master = master->name;
        if (master->bond.mode != BOND_802_3AD || link->member_fault)
                return;

        const Relation *bond = &dump->relations[master - dump->host->links];
        if (!bond->has_partner || !relation->has_partner)
                link->member_fault = "has no LACP partner";
        else if (relation->aggregator != bond->aggregator)
                link->member_fault = "is not in the active LACP aggregator";
}

static void on_address(struct nlmsghdr *reply, void *userdata) {
        const struct ifaddrmsg *info = nlmsg_data(reply);
        struct nlattr *table[IFA_MAX + 1];
        Host *host = userdata;
        Link *link = host_link_by_index(host, info->ifa_index);

        if (!link || (info->ifa_family != AF_INET && info->ifa_family != AF_INET6))
                return;

        NETLINK_PARSE(table, reply, sizeof(*info));
        *ARENA_APPEND(host->arena, link->addresses, link->n_addresses) = (LinkAddress){
                .prefix = { netlink_address(table[IFA_LOCAL] ?: table[IFA_ADDRESS], info->ifa_family),
                            info->ifa_prefixlen },
                .state = info->ifa_flags & IFA_F_DADFAILED   ? ADDRESS_DUPLICATE
                         : info->ifa_flags & IFA_F_TENTATIVE ? ADDRESS_TENTATIVE
                                                             : ADDRESS_USABLE,
        };
}

int links_observe(Host *host, Error *error) {
        struct nl_msg *message = netlink_message(RTM_GETLINK, NLM_F_DUMP, &(struct ifinfomsg){},
                                                 sizeof(struct ifinfomsg));
        LinkDump dump = { .host = host };
        int r;

        nla_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
        r = netlink_request(NETLINK_ROUTE, message, on_link, &dump, error);
        if (r < 0)
                return error_set(error, r, "cannot list the links: %s", error->message);

        for (size_t i = 0; i < dump.n_relations; i++)
                relate(&dump, i);

        message = netlink_message(RTM_GETADDR, NLM_F_DUMP, &(struct ifaddrmsg){}, sizeof(struct ifaddrmsg));
        r = netlink_request(NETLINK_ROUTE, message, on_address, host, error);
        return r < 0 ? error_set(error, r, "cannot list the addresses: %s", error->message) : 0;
}
