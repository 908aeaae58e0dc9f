/* SPDX-License-Identifier: MIT */
#pragma once

/* One request and its replies, on any netlink family. libnl builds and parses the messages; this keeps the
 * kernel's errno and its own explanation, both of which libnl's callbacks would lose. */

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "base/error.h"
#include "table/address.h"

DEFINE_CLEANUP(struct nl_sock *, nl_socket_free)

typedef void (*NetlinkHandler)(struct nlmsghdr *reply, void *userdata);

/* `header` is the family's fixed header, if it has one. */
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size);

/* -EPROTONOSUPPORT if the kernel lacks the family. */
int netlink_open(int family, struct nl_sock **ret);

/* The number of a generic family, or a negative errno. */
int netlink_find_family(const char *name);

/* Takes over `message`. -EAGAIN if a change interrupted a dump. `handler` may be NULL. */
int netlink_request(int family, struct nl_msg *message, NetlinkHandler handler, void *userdata,
                    Error *error);

/* For addresses, neighbours, next hops, routes or rules. An `ifindex` other than 0 asks for the addresses or
 * routes of one link, though kernels before Linux 4.20 send those of all. */
struct nl_msg *netlink_dump_message(int type, uint32_t ifindex);

/* Takes over `message`, a dump over rtnetlink. -E2BIG once there are more than `limit` replies.
 *
 * On a busy host no dump may ever be free of changes. One that a change interrupts can skip an entry where
 * one of its parts ends, so it is repeated a few times, and `handler` may see an entry more than once. */
int netlink_dump(struct nl_msg *message, size_t limit, NetlinkHandler handler, void *userdata, Error *error);

/* A number of whatever width the attribute has, or `fallback` if it is missing. */
int64_t netlink_number(const struct nlattr *attribute, int64_t fallback);
/* NULL if it is missing. */
const char *netlink_string(const struct nlattr *attribute);
Address netlink_address(const struct nlattr *attribute, int family);
void netlink_put_address(struct nl_msg *message, int type, const Address *address);

/* Sorts attributes into a table indexed by type. A missing nest leaves it empty. */
#define NETLINK_PARSE(table, reply, header_size) \
        ((void) nlmsg_parse((reply), (header_size), (table), (int) ELEMENTSOF(table) - 1, NULL))
#define NETLINK_PARSE_NEST(table, nest) netlink_parse_nest((table), ELEMENTSOF(table), (nest))
void netlink_parse_nest(struct nlattr **table, size_t n, struct nlattr *nest);
