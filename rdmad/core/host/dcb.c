/* SPDX-License-Identifier: MIT */

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "host/dcb.h"
#include "host/netlink.h"

typedef struct DcbState {
        Arena *arena;
        bool has_pfc;
        struct ieee_pfc pfc;
        DscpEntry *dscp;
        size_t n_dscp;
} DcbState;

static struct nl_msg *dcb_message(uint8_t command, const Link *link) {
        struct nl_msg *message = netlink_message(command == DCB_CMD_IEEE_GET ? RTM_GETDCB : RTM_SETDCB, 0,
                                                 &(struct dcbmsg){ .cmd = command }, sizeof(struct dcbmsg));

        nla_put_string(message, DCB_ATTR_IFNAME, link->name);
        return message;
}

static void on_state(struct nlmsghdr *reply, void *userdata) {
        struct nlattr *ieee[DCB_ATTR_IEEE_MAX + 1], *entry;
        DcbState *state = userdata;
        int left;

        NETLINK_PARSE_NEST(ieee, nlmsg_find_attr(reply, sizeof(struct dcbmsg), DCB_ATTR_IEEE));
        state->has_pfc = nla_memcpy(&state->pfc, ieee[DCB_ATTR_IEEE_PFC], sizeof(state->pfc)) > 0;
        if (!ieee[DCB_ATTR_IEEE_APP_TABLE])
                return;

        nla_for_each_nested(entry, ieee[DCB_ATTR_IEEE_APP_TABLE], left) {
                struct dcb_app app = {};

                nla_memcpy(&app, entry, sizeof(app));
                if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP)
                        *APPEND(state, dscp) = (DscpEntry){ app.protocol, app.priority };
        }
}

static int dcb_read(const Link *link, DcbState *state, Error *error) {
        return netlink_request(NETLINK_ROUTE, dcb_message(DCB_CMD_IEEE_GET, link), on_state, state, error);
}

void dcb_observe(Host *host) {
        FOREACH(link, host->links, host->n_links) {
                DcbState state = { .arena = host->arena };

                if (link->kind || link->layer != LAYER_ETHERNET || dcb_read(link, &state, NULL) < 0 ||
                    !state.has_pfc)
                        continue;

                link->pfc = state.pfc.pfc_en;
                link->dscp = state.dscp;
                link->n_dscp = state.n_dscp;
        }
}

/* The kernel acknowledges a change that the driver refused. The errno is a byte in the reply. */
static void on_result(struct nlmsghdr *reply, void *userdata) {
        int64_t byte = netlink_number(nlmsg_find_attr(reply, sizeof(struct dcbmsg), DCB_ATTR_IEEE), 0);

        *(int *) userdata = byte == 0 ? 0 : (int) byte - 256;
}

static int dcb_change(struct nl_msg *message, Error *error) {
        int r, result = 0;

        r = netlink_request(NETLINK_ROUTE, message, on_result, &result, error);
        if (r < 0)
                return r;

        return result < 0 ? error_set(error, result, "the driver refused it: %m") : 0;
}

int dcb_set_pfc(const Link *link, uint8_t priorities, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DcbState state = { .arena = arena };
        int r;

        /* The same structure carries the cable delay, which has to stay. */
        r = dcb_read(link, &state, error);
        if (r < 0)
                return r;
        state.pfc.pfc_en = priorities;

        struct nl_msg *message = dcb_message(DCB_CMD_IEEE_SET, link);
        struct nlattr *ieee = nla_nest_start(message, DCB_ATTR_IEEE);
        nla_put(message, DCB_ATTR_IEEE_PFC, sizeof(state.pfc), &state.pfc);
        nla_nest_end(message, ieee);
        return dcb_change(message, error);
}

static int dscp_change(uint8_t command, const Link *link, const DscpEntry *entry, Error *error) {
        struct dcb_app app = {
                .selector = IEEE_8021QAZ_APP_SEL_DSCP,
                .priority = (uint8_t) entry->priority,
                .protocol = (uint16_t) entry->dscp,
        };
        struct nl_msg *message = dcb_message(command, link);
        struct nlattr *ieee = nla_nest_start(message, DCB_ATTR_IEEE);
        struct nlattr *table = nla_nest_start(message, DCB_ATTR_IEEE_APP_TABLE);

        nla_put(message, DCB_ATTR_IEEE_APP, sizeof(app), &app);
        nla_nest_end(message, table);
        nla_nest_end(message, ieee);
        return dcb_change(message, error);
}

int dcb_add_dscp(const Link *link, const DscpEntry *entry, Error *error) {
        int r = dscp_change(DCB_CMD_IEEE_SET, link, entry, error);

        return r == -EEXIST ? 0 : r;
}

int dcb_delete_dscp(const Link *link, const DscpEntry *entry, Error *error) {
        int r = dscp_change(DCB_CMD_IEEE_DEL, link, entry, error);

        return r == -ENOENT ? 0 : r;
}
