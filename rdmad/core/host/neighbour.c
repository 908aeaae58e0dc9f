/* SPDX-License-Identifier: MIT */

#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include "host/neighbour.h"
#include "host/netlink.h"

struct nl_msg *neighbour_proxies_query(void) {
        return netlink_message(RTM_GETNEIGH, NLM_F_DUMP, &(struct ndmsg){ .ndm_flags = NTF_PROXY },
                               sizeof(struct ndmsg));
}

uint32_t neighbour_parse(struct nlmsghdr *reply, Neighbour *ret) {
        const struct ndmsg *info = nlmsg_data(reply);

        if ((info->ndm_family != AF_INET && info->ndm_family != AF_INET6) ||
            !((info->ndm_state & NUD_PERMANENT) || (info->ndm_flags & NTF_PROXY)))
                return 0;

        ret->address = netlink_address(nlmsg_find_attr(reply, sizeof(*info), NDA_DST), info->ndm_family);
        ret->proxy = info->ndm_flags & NTF_PROXY;
        return (uint32_t) info->ndm_ifindex;
}

static void on_neighbour(struct nlmsghdr *reply, void *userdata) {
        Host *host = userdata;
        Neighbour neighbour = {};
        Link *link = host_link_by_index(host, neighbour_parse(reply, &neighbour));

        if (link && link->in_scope)
                *ARENA_APPEND(host->arena, link->neighbours, link->n_neighbours) = neighbour;
}

static void on_next_hop(struct nlmsghdr *reply, void *userdata) {
        const struct nhmsg *info = nlmsg_data(reply);
        struct nlattr *table[NHA_MAX + 1];
        Host *host = userdata;

        NETLINK_PARSE(table, reply, sizeof(*info));
        Link *link = host_link_by_index(host, (uint32_t) netlink_number(table[NHA_OIF], 0));
        if (link && link->in_scope && !route_protocol_is_automatic(info->nh_protocol))
                *ARENA_APPEND(host->arena, link->next_hops,
                              link->n_next_hops) = (NextHop){ (uint32_t) netlink_number(table[NHA_ID], 0) };
}

int neighbours_observe(Host *host, Error *error) {
        int r;

        r = netlink_dump(netlink_dump_message(RTM_GETNEIGH, 0), SIZE_MAX, on_neighbour, host, error);
        if (r >= 0)
                r = netlink_dump(neighbour_proxies_query(), SIZE_MAX, on_neighbour, host, error);
        if (r >= 0)
                r = netlink_dump(netlink_dump_message(RTM_GETNEXTHOP, 0), SIZE_MAX, on_next_hop, host,
                                 error);

        /* Next hop objects came with Linux 5.3. */
        return r < 0 && r != -EOPNOTSUPP
                       ? error_set(error, r, "cannot list the neighbours: %s", error->message)
                       : 0;
}
