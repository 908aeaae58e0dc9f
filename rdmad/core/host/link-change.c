/* SPDX-License-Identifier: MIT */

#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <netinet/ether.h>

#include "host/link.h"
#include "host/netlink.h"

static struct nl_msg *link_message(int type, int flags, uint32_t ifindex) {
        return netlink_message(type, flags, &(struct ifinfomsg){ .ifi_index = (int) ifindex },
                               sizeof(struct ifinfomsg));
}

static int submit(struct nl_msg *message, Error *error) {
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int link_set_up(uint32_t ifindex, bool up, Error *error) {
        struct ifinfomsg info = { .ifi_index = (int) ifindex,
                                  .ifi_change = IFF_UP,
                                  .ifi_flags = up ? IFF_UP : 0 };

        return submit(netlink_message(RTM_SETLINK, 0, &info, sizeof(info)), error);
}

static int link_set_number(uint32_t ifindex, int attribute, uint32_t value, Error *error) {
        struct nl_msg *message = link_message(RTM_SETLINK, 0, ifindex);

        nla_put_u32(message, attribute, value);
        return submit(message, error);
}

int link_set_mtu(uint32_t ifindex, uint32_t mtu, Error *error) {
        return link_set_number(ifindex, IFLA_MTU, mtu, error);
}

int link_set_master(uint32_t ifindex, uint32_t master, Error *error) {
        return link_set_number(ifindex, IFLA_MASTER, master, error);
}

static void put_mac(struct nl_msg *message, const char *mac) {
        struct ether_addr bytes;

        if (mac && ether_aton_r(mac, &bytes))
                nla_put(message, IFLA_ADDRESS, sizeof(bytes), &bytes);
}

int link_set_mac(uint32_t ifindex, const char *mac, Error *error) {
        struct nl_msg *message = link_message(RTM_SETLINK, 0, ifindex);

        put_mac(message, mac);
        return submit(message, error);
}

int link_set_alias(uint32_t ifindex, const char *alias, Error *error) {
        struct nl_msg *message = link_message(RTM_SETLINK, 0, ifindex);

        nla_put(message, IFLA_IFALIAS, (int) strlen(alias), alias);
        return submit(message, error);
}

int link_set_ipv4_option(uint32_t ifindex, int option, uint32_t value, Error *error) {
        struct nl_msg *message = link_message(RTM_SETLINK, 0, ifindex);
        struct nlattr *families = nla_nest_start(message, IFLA_AF_SPEC);
        struct nlattr *inet = nla_nest_start(message, AF_INET);
        struct nlattr *options = nla_nest_start(message, IFLA_INET_CONF);

        nla_put_u32(message, option, value);
        nla_nest_end(message, options);
        nla_nest_end(message, inet);
        nla_nest_end(message, families);
        return submit(message, error);
}

/* A request about a virtual link, open for the attributes of its kind. */
typedef struct KindRequest {
        struct nl_msg *message;
        struct nlattr *info, *data;
} KindRequest;

static KindRequest kind_begin(const char *kind, const char *name, int flags, uint32_t parent,
                              const char *mac) {
        KindRequest request = { .message = link_message(RTM_NEWLINK, flags, 0) };

        nla_put_string(request.message, IFLA_IFNAME, name);
        put_mac(request.message, mac);
        if (parent > 0)
                nla_put_u32(request.message, IFLA_LINK, parent);
        request.info = nla_nest_start(request.message, IFLA_LINKINFO);
        nla_put_string(request.message, IFLA_INFO_KIND, kind);
        request.data = nla_nest_start(request.message, IFLA_INFO_DATA);
        return request;
}

static int kind_submit(const KindRequest *request, Error *error) {
        nla_nest_end(request->message, request->data);
        nla_nest_end(request->message, request->info);
        return submit(request->message, error);
}

static int bond_request(const char *name, const char *mac, const BondOptions *from, const BondOptions *to,
                        Error *error) {
        KindRequest request = kind_begin("bond", name, from ? 0 : NLM_F_CREATE | NLM_F_EXCL, 0, mac);

        if (!from || from->mode != to->mode)
                nla_put_u8(request.message, IFLA_BOND_MODE, (uint8_t) to->mode);
        if (to->mode == BOND_802_3AD && (!from || from->lacp_rate != to->lacp_rate))
                nla_put_u8(request.message, IFLA_BOND_AD_LACP_RATE, (uint8_t) to->lacp_rate);
        nla_put_u32(request.message, IFLA_BOND_MIIMON, to->miimon);
        nla_put_u8(request.message, IFLA_BOND_XMIT_HASH_POLICY, (uint8_t) to->xmit_hash_policy);
        return kind_submit(&request, error);
}

int link_add_bond(const char *name, const char *mac, const BondOptions *options, Error *error) {
        return bond_request(name, mac, NULL, options, error);
}

int link_change_bond(const Link *bond, const BondOptions *options, Error *error) {
        return bond_request(bond->name, NULL, &bond->bond, options, error);
}

static int child_add(const char *kind, const char *name, uint32_t parent, int attribute, uint16_t id,
                     Error *error) {
        KindRequest request = kind_begin(kind, name, NLM_F_CREATE | NLM_F_EXCL, parent, NULL);

        nla_put_u16(request.message, attribute, id);
        return kind_submit(&request, error);
}

int link_add_vlan(const char *name, uint32_t parent, uint16_t id, Error *error) {
        return child_add("vlan", name, parent, IFLA_VLAN_ID, id, error);
}

int link_add_partition(const char *name, uint32_t parent, uint16_t pkey, Error *error) {
        return child_add("ipoib", name, parent, IFLA_IPOIB_PKEY, pkey, error);
}

int link_delete(uint32_t ifindex, Error *error) {
        return submit(link_message(RTM_DELLINK, 0, ifindex), error);
}

static int address_request(int type, int flags, uint32_t ifindex, const Prefix *prefix, Error *error) {
        struct ifaddrmsg info = {
                .ifa_family = (uint8_t) address_family(&prefix->address),
                .ifa_prefixlen = prefix->length,
                .ifa_index = ifindex,
        };
        struct nl_msg *message = netlink_message(type, flags, &info, sizeof(info));

        netlink_put_address(message, IFA_LOCAL, &prefix->address);
        netlink_put_address(message, IFA_ADDRESS, &prefix->address);
        return submit(message, error);
}

int link_add_address(uint32_t ifindex, const Prefix *prefix, Error *error) {
        return address_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, ifindex, prefix, error);
}

int link_delete_address(uint32_t ifindex, const Prefix *prefix, Error *error) {
        int r = address_request(RTM_DELADDR, 0, ifindex, prefix, error);

        return r == -EADDRNOTAVAIL ? 0 : r;
}
