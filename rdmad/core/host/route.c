/* SPDX-License-Identifier: MIT */

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include "host/netlink.h"
#include "host/route.h"

/* Up to this many routes, a Host lists them all. Beyond it, the kernel filters them by link. */
#define ROUTES_READ_WHOLE 2000U
/* The kernel walks all routes for each link, so with more links than this, filtering is slower. */
#define SIFTED_LINKS_MAX 16U

typedef struct RouteDump {
        Host *host;
        uint32_t only; /* an ifindex, or 0 */
} RouteDump;

static bool is_ip(int family) {
        return family == AF_INET || family == AF_INET6;
}

static Prefix parse_prefix(const struct nlattr *attribute, int family, uint8_t length) {
        return (Prefix){ attribute ? netlink_address(attribute, family)
                                   : address_from_raw(family, &(Address){}),
                         length };
}

bool route_parse(struct nlmsghdr *reply, Route *ret, RouteHopHandler handler, void *userdata) {
        const struct rtmsg *info = nlmsg_data(reply);
        struct nlattr *table[RTA_MAX + 1];

        if (!is_ip(info->rtm_family) || (info->rtm_flags & RTM_F_CLONED))
                return false;

        NETLINK_PARSE(table, reply, sizeof(*info));
        *ret = (Route){
                .destination = parse_prefix(table[RTA_DST], info->rtm_family, info->rtm_dst_len),
                .gateway = netlink_address(table[RTA_GATEWAY], info->rtm_family),
                .source = netlink_address(table[RTA_PREFSRC], info->rtm_family),
                .table = (uint32_t) netlink_number(table[RTA_TABLE], info->rtm_table),
                .metric = (uint32_t) netlink_number(table[RTA_PRIORITY], 0),
                .protocol = info->rtm_protocol,
        };

        if (table[RTA_OIF])
                handler(ret, nla_get_u32(table[RTA_OIF]), userdata);
        FOREACH_HOP(hop, table[RTA_MULTIPATH]) {
                ret->gateway = netlink_address(nla_find((struct nlattr *) RTNH_DATA(hop),
                                                        hop->rtnh_len - (int) sizeof(*hop), RTA_GATEWAY),
                                               info->rtm_family);
                handler(ret, (uint32_t) hop->rtnh_ifindex, userdata);
        }
        return true;
}

static void add_hop(const Route *route, uint32_t ifindex, void *userdata) {
        const RouteDump *dump = userdata;
        Host *host = dump->host;
        const Link *link = host_link_by_index(host, ifindex);

        if ((dump->only > 0 && ifindex != dump->only) ||
            (host->routes_omitted && !(link && link->in_scope)) ||
            (!link && address_is_link_local(&route->destination.address)))
                return;

        Route *added = APPEND(host, routes);
        *added = *route;
        added->netdev = link ? link->name : arena_printf(host->arena, "if%u", ifindex);
}

static void on_route(struct nlmsghdr *reply, void *userdata) {
        if (((const struct rtmsg *) nlmsg_data(reply))->rtm_type == RTN_UNICAST)
                (void) route_parse(reply, &(Route){}, add_hop, userdata);
}

static void on_rule(struct nlmsghdr *reply, void *userdata) {
        const struct fib_rule_hdr *info = nlmsg_data(reply);
        struct nlattr *table[FRA_MAX + 1];
        Host *host = userdata;

        NETLINK_PARSE(table, reply, sizeof(*info));
        if (!is_ip(info->family) || info->action != FR_ACT_TO_TBL || (info->flags & FIB_RULE_INVERT) ||
            !table[FRA_SRC] || table[FRA_DST] || table[FRA_FWMARK] || table[FRA_IIFNAME])
                return;

        *APPEND(host, rules) = (Rule){
                .source = parse_prefix(table[FRA_SRC], info->family, info->src_len),
                .table = (uint32_t) netlink_number(table[FRA_TABLE], info->table),
                .priority = (uint32_t) netlink_number(table[FRA_PRIORITY], 0),
        };
}

static int dump_routes(Host *host, uint32_t ifindex, size_t limit, Error *error) {
        int r = netlink_dump(netlink_dump_message(RTM_GETROUTE, ifindex), limit, on_route,
                             &(RouteDump){ host, ifindex }, error);

        return r == -ENODEV ? 0 : r;
}

static int sift_routes(Host *host, Error *error) {
        size_t n = SUM(size_t, link, host->links, host->n_links, link->in_scope && link->up);
        int r = 0;

        host->n_routes = 0;
        host->routes_omitted = true;
        if (n > SIFTED_LINKS_MAX)
                return dump_routes(host, 0, SIZE_MAX, error);

        FOREACH(link, host->links, host->n_links)
                if (r >= 0 && link->in_scope && link->up)
                        r = dump_routes(host, link->ifindex, SIZE_MAX, error);
        return r;
}

static void reuse_routes(Host *host, const Host *unchanged) {
        host->routes_omitted = true;

        FOREACH(route, unchanged->routes, unchanged->n_routes) {
                const Link *link = host_link(host, route->netdev);

                if (link && link->up)
                        add_hop(route, link->ifindex, &(RouteDump){ .host = host });
        }
}

int routes_observe(Host *host, const Host *unchanged, Error *error) {
        int r = 0;

        if (unchanged && unchanged->routes_omitted)
                reuse_routes(host, unchanged);
        else
                r = dump_routes(host, 0, ROUTES_READ_WHOLE, error);
        if (r == -E2BIG)
                r = sift_routes(host, error);
        if (r < 0)
                return error_set(error, r, "cannot list the routes: %s", error->message);
        host_sort_routes(host);

        /* A kernel without policy routing has no rules. */
        r = netlink_dump(netlink_dump_message(RTM_GETRULE, 0), SIZE_MAX, on_rule, host, error);
        return r < 0 && r != -EOPNOTSUPP ? error_set(error, r, "cannot list the rules: %s", error->message)
                                         : 0;
}

static void on_lookup(struct nlmsghdr *reply, void *userdata) {
        const struct rtmsg *info = nlmsg_data(reply);

        *(uint32_t *) userdata = info->rtm_type != RTN_UNICAST
                                         ? 0
                                         : (uint32_t) netlink_number(
                                                   nlmsg_find_attr(reply, sizeof(*info), RTA_OIF), 0);
}

int route_look_up(const Address *source, const Address *destination, uint32_t bound, uint32_t *ret_ifindex,
                  Error *error) {
        struct rtmsg info = {
                .rtm_family = (uint8_t) address_family(source),
                .rtm_src_len = address_bits(source),
                .rtm_dst_len = address_bits(source),
        };
        struct nl_msg *message = netlink_message(RTM_GETROUTE, 0, &info, sizeof(info));

        netlink_put_address(message, RTA_SRC, source);
        netlink_put_address(message, RTA_DST, destination);
        if (bound > 0)
                nla_put_u32(message, RTA_OIF, bound);
        return netlink_request(NETLINK_ROUTE, message, on_lookup, ret_ifindex, error);
}

static int route_request(int type, int flags, const Route *route, uint32_t ifindex, Error *error) {
        bool adding = type == RTM_NEWROUTE, has_gateway = address_is_set(&route->gateway);
        struct rtmsg info = {
                .rtm_family = (uint8_t) address_family(&route->destination.address),
                .rtm_dst_len = route->destination.length,
                .rtm_protocol = adding ? (uint8_t) route->protocol : RTPROT_UNSPEC,
                .rtm_scope = !adding       ? RT_SCOPE_NOWHERE
                             : has_gateway ? RT_SCOPE_UNIVERSE
                                           : RT_SCOPE_LINK,
                .rtm_type = RTN_UNICAST,
        };
        struct nl_msg *message = netlink_message(type, flags, &info, sizeof(info));

        netlink_put_address(message, RTA_DST, &route->destination.address);
        if (has_gateway)
                netlink_put_address(message, RTA_GATEWAY, &route->gateway);
        if (address_is_set(&route->source))
                netlink_put_address(message, RTA_PREFSRC, &route->source);
        nla_put_u32(message, RTA_OIF, ifindex);
        nla_put_u32(message, RTA_TABLE, route->table);
        nla_put_u32(message, RTA_PRIORITY, route->metric);
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int route_replace(const Route *route, uint32_t ifindex, Error *error) {
        return route_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, route, ifindex, error);
}

int route_append(const Route *route, uint32_t ifindex, Error *error) {
        int r = route_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, route, ifindex, error);

        return r == -EEXIST ? 0 : r;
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
