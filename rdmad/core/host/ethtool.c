/* SPDX-License-Identifier: MIT */

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include "host/abi.h"
#include "host/ethtool.h"
#include "host/netlink.h"

/* Every message has its header nest under this number. */
#define HEADER 1
#define ATTRIBUTES 32

typedef struct Reply {
        Arena *arena;
        struct nlattr *table[ATTRIBUTES];
} Reply;

static const struct {
        const char *word;
        int attribute;
} pause_parts[] = { { "autoneg", ETHTOOL_A_PAUSE_AUTONEG },
                    { "rx", ETHTOOL_A_PAUSE_RX },
                    { "tx", ETHTOOL_A_PAUSE_TX } };

static int ethtool_message(uint8_t command, const Link *link, struct nl_msg **ret, Error *error) {
        static int family; /* It is built into the kernel, so its number stays. */

        if (family <= 0)
                family = netlink_find_family(ETHTOOL_GENL_NAME);
        if (family < 0)
                return error_set(error, -EOPNOTSUPP, "this kernel has no netlink for ethtool");

        *ret = netlink_message(family, 0,
                               &(struct genlmsghdr){ .cmd = command, .version = ETHTOOL_GENL_VERSION },
                               GENL_HDRLEN);
        struct nlattr *header = nla_nest_start(*ret, HEADER | NLA_F_NESTED);
        nla_put_u32(*ret, ETHTOOL_A_HEADER_DEV_INDEX, link->ifindex);
        if (command == ETHTOOL_MSG_LINKSTATE_GET)
                nla_put_u32(*ret, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_STATS);
        nla_nest_end(*ret, header);
        return 0;
}

static void on_reply(struct nlmsghdr *message, void *userdata) {
        Reply *reply = userdata;
        struct nlmsghdr *copy = memcpy(arena_alloc(reply->arena, message->nlmsg_len), message,
                                       message->nlmsg_len);

        NETLINK_PARSE(reply->table, copy, GENL_HDRLEN);
}

/* The reply has no attributes if the request has failed. */
static Reply ask(uint8_t command, const Link *link, Arena *arena) {
        Reply reply = { .arena = arena };
        struct nl_msg *message;

        if (ethtool_message(command, link, &message, NULL) >= 0)
                (void) netlink_request(NETLINK_GENERIC, message, on_reply, &reply, NULL);
        return reply;
}

void ethtool_observe_pause(Host *host) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        FOREACH(link, host->links, host->n_links) {
                Reply reply = link_is_tunable(host, link) ? ask(ETHTOOL_MSG_PAUSE_GET, link, arena)
                                                          : (Reply){};
                Strings on = {};

                FOREACH(part, pause_parts, ELEMENTSOF(pause_parts))
                        if (netlink_number(reply.table[part->attribute], 0))
                                strings_add(arena, &on, part->word);
                if (reply.table[ETHTOOL_A_PAUSE_RX])
                        link_add_value(host, link, "pause", "%s",
                                       on.n > 0 ? strings_join(arena, &on, ",") : "off");
        }
}

int ethtool_set_pause(const Link *link, const char *value, Error *error) {
        struct nl_msg *message;
        int r;

        r = ethtool_message(ETHTOOL_MSG_PAUSE_SET, link, &message, error);
        if (r < 0)
                return r;

        FOREACH(part, pause_parts, ELEMENTSOF(pause_parts))
                nla_put_u8(message, part->attribute, !!strstr(value, part->word));
        return netlink_request(NETLINK_GENERIC, message, NULL, NULL, error);
}

int64_t ethtool_count_link_downs(const Link *link) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        return netlink_number(
                ask(ETHTOOL_MSG_LINKSTATE_GET, link, arena).table[ABI_ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT], -1);
}
