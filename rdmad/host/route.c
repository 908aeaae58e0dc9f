/* SPDX-License-Identifier: MIT */

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include "host/netlink.h"
#include "host/route.h"

static bool is_ip(int family) {
        return family == AF_INET || family == AF_INET6;
}

static Prefix parse_prefix(const struct nlattr *attribute, int family, uint8_t length) {
        return (Prefix){ attribute ? netlink_address(attribute, family)
                                   : address_from_raw(family, &(Address){}),
                         length };
}

static void add_next_hop(Host *host, Route route, uint32_t ifindex, const struct nlattr *gateway) {
        const Link *link = host_link_by_index(host, ifindex);

        if (!link)
                return;

        route.netdev = link->name;
        route.gateway = netlink_address(gateway, address_family(&route.destination.address));
        *ARENA_APPEND(host->arena, host->routes, host->n_routes) = route;
}

static void on_route(struct nlmsghdr *reply, void *userdata) {
        const struct rtmsg *info = nlmsg_data(reply);
        struct nlattr *table[RTA_MAX + 1];

        if (!is_ip(info->rtm_family) || info->rtm_type != RTN_UNICAST || (info->rtm_flags & RTM_F_CLONED))
                return;

        NETLINK_PARSE(table, reply, sizeof(*info));
        Route route = {
                .destination = parse_prefix(table[RTA_DST], info->rtm_family, info->rtm_dst_len),
                .source = netlink_address(table[RTA_PREFSRC], info->rtm_family),
                .table = (uint32_t) netlink_number(table[RTA_TABLE], info->rtm_table),
                .metric = (uint32_t) netlink_number(table[RTA_PRIORITY], 0),
        };

        if (!table[RTA_MULTIPATH]) {
                add_next_hop(userdata, route, (uint32_t) netlink_number(table[RTA_OIF], 0),
                             table[RTA_GATEWAY]);
                return;
        }

        struct rtnexthop *hop = nla_data(table[RTA_MULTIPATH]);
        for (int left = nla_len(table[RTA_MULTIPATH]); left >= (int) sizeof(*hop) && RTNH_OK(hop, left);
             left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
                add_next_hop(userdata, route, (uint32_t) hop->rtnh_ifindex,
                             nla_find((struct nlattr *) RTNH_DATA(hop), hop->rtnh_len - (int) sizeof(*hop),
                                      RTA_GATEWAY));
}

static void on_rule(struct nlmsghdr *reply, void *userdata) {
        const struct fib_rule_hdr *info = nlmsg_data(reply);
        struct nlattr *table[FRA_MAX + 1];
        Host *host = userdata;

        NETLINK_PARSE(table, reply, sizeof(*info));
        if (!is_ip(info->family) || info->action != FR_ACT_TO_TBL || (info->flags & FIB_RULE_INVERT) ||
            !table[FRA_SRC] || table[FRA_DST] || table[FRA_FWMARK] || table[FRA_IIFNAME])
                return;

        *ARENA_APPEND(host->arena, host->rules, host->n_rules) = (Rule){
                .source = parse_prefix(table[FRA_SRC], info->family, info->src_len),
                .table = (uint32_t) netlink_number(table[FRA_TABLE], info->table),
                .priority = (uint32_t) netlink_number(table[FRA_PRIORITY], 0),
        };
}

static int dump(int type, NetlinkHandler handler, Host *host, Error *error) {
        return netlink_request(NETLINK_ROUTE,
                               netlink_message(type, NLM_F_DUMP, &(struct rtmsg){}, sizeof(struct rtmsg)),
                               handler, host, error);
}

int routes_observe(Host *host, Error *error) {
        int r;

        r = dump(RTM_GETROUTE, on_route, host, error);
        if (r < 0)
                return error_set(error, r, "cannot list the routes: %s", error->message);

        /* A kernel without policy routing has no rules. */
        r = dump(RTM_GETRULE, on_rule, host, error);
        return r < 0 && r != -EOPNOTSUPP ? error_set(error, r, "cannot list the rules: %s", error->message)
                                         : 0;
}

static int route_request(int type, int flags, const Route *route, uint32_t ifindex, Error *error) {
        bool adding = type == RTM_NEWROUTE, has_gateway = address_is_set(&route->gateway);
        struct rtmsg info = {
                .rtm_family = (uint8_t) address_family(&route->destination.address),
                .rtm_dst_len = route->destination.length,
                .rtm_protocol = adding ? RTPROT_STATIC : RTPROT_UNSPEC,
                .rtm_scope = !adding       ? RT_SCOPE_NOWHERE
                             : has_gateway ? RT_SCOPE_UNIVERSE
                                           : RT_SCOPE_LINK,
                .rtm_type = RTN_UNICAST,
        };
        struct nl_msg *message = netlink_message(type, flags, &info, sizeof(info));

        netlink_put_address(message, RTA_DST, &route->destination.address);
        if (has_gateway)
                netlink_put_address(message, RTA_GATEWAY, &route->gateway);
        nla_put_u32(message, RTA_OIF, ifindex);
        nla_put_u32(message, RTA_TABLE, route->table);
        nla_put_u32(message, RTA_PRIORITY, route->metric);
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int route_replace(const Route *route, uint32_t ifindex, Error *error) {
        return route_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, route, ifindex, error);
}

int route_delete(const Route *route, uint32_t ifindex, Error *error) {
        int r = route_request(RTM_DELROUTE, 0, route, ifindex, error);

        return r == -ESRCH ? 0 : r;
}

static int rule_request(int type, int flags, const Rule *rule, Error *error) {
        struct fib_rule_hdr info = {
                .family = (uint8_t) address_family(&rule->source.address),
                .src_len = rule->source.length,
                .action = FR_ACT_TO_TBL,
        };
        struct nl_msg *message = netlink_message(type, flags, &info, sizeof(info));

        netlink_put_address(message, FRA_SRC, &rule->source.address);
        nla_put_u32(message, FRA_TABLE, rule->table);
        nla_put_u32(message, FRA_PRIORITY, rule->priority);
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int rule_add(const Rule *rule, Error *error) {
        int r = rule_request(RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, rule, error);

        return r == -EEXIST ? 0 : r;
}

int rule_delete(const Rule *rule, Error *error) {
        int r = rule_request(RTM_DELRULE, 0, rule, error);

        return r == -ENOENT ? 0 : r;
}
