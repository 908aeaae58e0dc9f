/* SPDX-License-Identifier: MIT */

#include <linux/nexthop.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "base/clock.h"
#include "base/file.h"
#include "host/belonging.h"
#include "host/link.h"
#include "host/netlink.h"
#include "host/route.h"

#define LIFETIME_FOR_EVER UINT32_MAX
#define ROOM_FOR_LIFETIMES 64U

typedef struct RequestShape {
        uint16_t type;
        int header_size;
        int link_attribute; /* 0 if the ifindex is in the header, where it is the second word */
} RequestShape;

static const RequestShape shapes[] = {
        { RTM_NEWLINK, sizeof(struct ifinfomsg), IFLA_LINK },
        { RTM_NEWADDR, sizeof(struct ifaddrmsg), 0 },
        { RTM_NEWNEXTHOP, sizeof(struct nhmsg), NHA_OIF },
        { RTM_NEWROUTE, sizeof(struct rtmsg), RTA_OIF },
        { RTM_NEWNEIGH, sizeof(struct ndmsg), 0 },
};

bool request_map_indexes(struct nlmsghdr *request, IndexMapper map, void *userdata) {
        FOREACH(shape, shapes, ELEMENTSOF(shapes)) {
                if (shape->type != request->nlmsg_type || !nlmsg_valid_hdr(request, shape->header_size))
                        continue;

                struct nlattr *link = nlmsg_find_attr(request, shape->header_size, shape->link_attribute);
                uint32_t *index = shape->link_attribute == 0 ? (uint32_t *) nlmsg_data(request) + 1
                                  : link && nla_len(link) == sizeof(uint32_t) ? nla_data(link)
                                                                              : NULL;
                if (index)
                        *index = map(*index, userdata);

                struct nlattr *hops = shape->type == RTM_NEWROUTE
                                              ? nlmsg_find_attr(request, shape->header_size, RTA_MULTIPATH)
                                              : NULL;
                FOREACH_HOP(hop, hops)
                hop->rtnh_ifindex = (int) map((uint32_t) hop->rtnh_ifindex, userdata);
                return true;
        }
        return false;
}

static uint32_t find_index(uint32_t number, void *userdata) {
        const Strings *links = userdata;

        return number > 0 && number <= links->n ? if_nametoindex(links->items[number - 1]) : 0;
}

static uint32_t seconds_left(int64_t until) {
        return until < 0 ? LIFETIME_FOR_EVER : (uint32_t) MAX(until - (int64_t) (now() / USEC_PER_SEC), 0);
}

static int put_alias(const Belonging *b, struct nlmsghdr *request, Error *error) {
        const struct nlattr *alias = nlmsg_find_attr(request, sizeof(struct ifinfomsg), IFLA_IFALIAS);

        return netlink_string(alias)
                       ? link_set_alias(if_nametoindex(belonging_target(b)), netlink_string(alias), error)
                       : 0;
}

static int put_request(const Belonging *b, bool replace, Error *error) {
        size_t size = strlen(b->value) / 2;
        _cleanup_free_ struct nlmsghdr *stored = xcalloc(1, size + NLMSG_HDRLEN);
        Strings links = b->links;
        int r;

        for (size_t i = 0; i < size; i++)
                ((uint8_t *) stored)[i] = (uint8_t) strtoul(
                        (char[3]){ b->value[2 * i], b->value[2 * i + 1] }, NULL, 16);
        if (!nlmsg_ok(stored, (int) size) || !request_map_indexes(stored, find_index, &links))
                return error_set(error, -EBADMSG, "its record is damaged");

        /* A route may share its key with others. Without a flag, IPv4 puts it before them. */
        int flags = replace                      ? NLM_F_REPLACE
                    : b->type != BELONGING_ROUTE ? NLM_F_EXCL
                    : b->follows                 ? NLM_F_APPEND
                                                 : 0;
        struct nl_msg *message = must_have(nlmsg_alloc_size(size + ROOM_FOR_LIFETIMES));
        nlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, stored->nlmsg_type, 0, NLM_F_CREATE | flags);
        nlmsg_append(message, nlmsg_data(stored), (size_t) nlmsg_datalen(stored), NLMSG_ALIGNTO);

        if (b->type == BELONGING_ADDRESS)
                nla_put(message, IFA_CACHEINFO, sizeof(struct ifa_cacheinfo),
                        &(struct ifa_cacheinfo){ .ifa_prefered = seconds_left(b->preferred_until),
                                                 .ifa_valid = seconds_left(b->valid_until) });
        if (b->type == BELONGING_ROUTE && b->valid_until >= 0)
                nla_put_u32(message, RTA_EXPIRES, seconds_left(b->valid_until));

        r = netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
        return r >= 0 && b->type == BELONGING_CHILD ? put_alias(b, stored, error) : r;
}

int belonging_put(const Belonging *b, bool replace, Error *error) {
        uint32_t index = b->links.n > 0 ? if_nametoindex(b->links.items[0]) : 0;
        int r;

        FOREACH(link, b->links.items, b->links.n)
                if (if_nametoindex(*link) == 0)
                        return error_set(error, -ENODEV, "there is no link %s", *link);

        switch (b->type) {
        case BELONGING_MASTER:
                return link_set_master(index, if_nametoindex(b->value), error);
        case BELONGING_MAC:
                return link_set_mac(index, b->value, error);
        case BELONGING_MTU:
                return link_set_mtu(index, (uint32_t) strtoul(b->value, NULL, 10), error);
        case BELONGING_UP:
                return link_set_up(index, streq(b->value, "up"), error);
        case BELONGING_SYSCTL:
                r = attribute_write("/proc/sys/net", belonging_target(b), b->value);
                return r < 0 ? error_set(error, r, "%m") : 0;
        default:
                return put_request(b, replace, error);
        }
}
