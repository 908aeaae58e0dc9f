/* SPDX-License-Identifier: MIT */

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "host/dcb.h"
#include "host/netlink.h"

typedef struct DcbState {
        Arena *arena;
        bool has_pfc, has_ets;
        struct ieee_pfc pfc;
        struct ieee_ets ets;
        int64_t dcbx; /* -1 if the driver has no modes */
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
        state->has_ets = nla_memcpy(&state->ets, ieee[DCB_ATTR_IEEE_ETS], sizeof(state->ets)) > 0;
        state->dcbx = netlink_number(nlmsg_find_attr(reply, sizeof(struct dcbmsg), DCB_ATTR_DCBX), -1);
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

static Ets ets_of(const struct ieee_ets *raw) {
        Ets ets;

        memcpy(ets.class_of, raw->prio_tc, PRIORITIES);
        memcpy(ets.algorithm, raw->tc_tsa, PRIORITIES);
        memcpy(ets.percent, raw->tc_tx_bw, PRIORITIES);
        return ets;
}

void dcb_observe(Host *host) {
        FOREACH(link, host->links, host->n_links) {
                DcbState state = { .arena = host->arena };

                if (link->kind || link->layer != LAYER_ETHERNET || dcb_read(link, &state, NULL) < 0 ||
                    !state.has_pfc)
                        continue;

                Ets ets = ets_of(&state.ets);

                link->pfc = state.pfc.pfc_en;
                link->dscp = state.dscp;
                link->n_dscp = state.n_dscp;
                link_add_value(host, link, "pfc_cap", "%u", state.pfc.pfc_cap);
                link_add_value(host, link, "cable", "%u", state.pfc.delay);
                if (state.dcbx >= 0)
                        link_add_value(host, link, "dcbx",
                                       state.dcbx & DCB_CAP_DCBX_HOST ? "host" : "firmware");
                if (state.has_ets) {
                        link_add_value(host, link, "ets", "%s", ets_to_text(&ets, host->arena));
                        link_add_value(host, link, "ets_cap", "%u", state.ets.ets_cap);
                }
        }
}

/* The kernel acknowledges a change that the driver refused. The errno is a byte in the reply.
 * ice also answers 1 or 2, which are none; the read-back judges those. */
static void on_result(struct nlmsghdr *reply, void *userdata) {
        int64_t byte = netlink_number(nlmsg_find_attr(reply, sizeof(struct dcbmsg), DCB_ATTR_IEEE), 0);

        *(int *) userdata = byte <= 2 ? 0 : (int) byte - 256;
}

static int dcb_change(struct nl_msg *message, Error *error) {
        int r, result = 0;

        r = netlink_request(NETLINK_ROUTE, message, on_result, &result, error);
        if (r < 0)
                return r;

        return result < 0 ? error_set(error, result, "the driver refused it: %m") : 0;
}

static int dcb_write(const Link *link, int attribute, const void *data, size_t size, Error *error) {
        struct nl_msg *message = dcb_message(DCB_CMD_IEEE_SET, link);
        struct nlattr *ieee = nla_nest_start(message, DCB_ATTR_IEEE);

        nla_put(message, attribute, (int) size, data);
        nla_nest_end(message, ieee);
        return dcb_change(message, error);
}

int dcb_set_pfc(const Link *link, uint8_t priorities, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DcbState state = { .arena = arena };
        int r;

        /* The same structure carries the cable delay, which has to stay. */
        r = dcb_read(link, &state, error);
        state.pfc.pfc_en = priorities;
        return r < 0 ? r : dcb_write(link, DCB_ATTR_IEEE_PFC, &state.pfc, sizeof(state.pfc), error);
}

int dcb_set_cable(const Link *link, uint16_t metres, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DcbState state = { .arena = arena };
        int r;

        r = dcb_read(link, &state, error);
        state.pfc.delay = metres;
        return r < 0 ? r : dcb_write(link, DCB_ATTR_IEEE_PFC, &state.pfc, sizeof(state.pfc), error);
}

int dcb_set_owner(const Link *link, bool host, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DcbState state = { .arena = arena };
        int r;

        r = dcb_read(link, &state, error);
        if (r < 0)
                return r;

        /* A driver that speaks CEE beside IEEE would not take it up again when the firmware is back. */
        uint8_t versions = DCB_CAP_DCBX_VER_IEEE |
                           (state.dcbx & DCB_CAP_DCBX_VER_IEEE ? state.dcbx & DCB_CAP_DCBX_VER_CEE : 0);
        struct nl_msg *message = dcb_message(DCB_CMD_SDCBX, link);

        nla_put_u8(message, DCB_ATTR_DCBX, host ? DCB_CAP_DCBX_HOST | versions : 0);
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int dcb_set_ets(const Link *link, const Ets *ets, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        DcbState state = { .arena = arena };
        int r;

        r = dcb_read(link, &state, error);
        memcpy(state.ets.prio_tc, ets->class_of, PRIORITIES);
        memcpy(state.ets.tc_tsa, ets->algorithm, PRIORITIES);
        memcpy(state.ets.tc_tx_bw, ets->percent, PRIORITIES);
        return r < 0 ? r : dcb_write(link, DCB_ATTR_IEEE_ETS, &state.ets, sizeof(state.ets), error);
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

static int change_entries(uint8_t command, const Link *link, uint32_t dscp, unsigned priorities,
                          Error *error) {
        for (uint32_t priority = 0; priority < PRIORITIES; priority++) {
                int r = priorities & 1U << priority
                                ? dscp_change(command, link, &(DscpEntry){ dscp, priority }, error)
                                : 0;

                if (r < 0 && r != (command == DCB_CMD_IEEE_SET ? -EEXIST : -ENOENT))
                        return r;
        }
        return 0;
}

/* Sets ETS and PFC again, where a change of the DSCP map has reset them. */
static int dcb_put_back(const Link *link, const DcbState *before, Error *error) {
        DcbState after = { .arena = before->arena };
        int r;

        r = dcb_read(link, &after, error);
        if (r >= 0 && before->has_ets && memcmp(&before->ets, &after.ets, sizeof(after.ets)) != 0)
                r = dcb_write(link, DCB_ATTR_IEEE_ETS, &before->ets, sizeof(before->ets), error);
        if (r >= 0 && before->pfc.pfc_en != after.pfc.pfc_en)
                r = dcb_write(link, DCB_ATTR_IEEE_PFC, &before->pfc, sizeof(before->pfc), error);
        return r;
}

int dcb_set_dscp(const Link *link, uint32_t dscp, unsigned priorities, bool replaces, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        unsigned have = link_dscp_priorities(link, dscp);
        DcbState before = { .arena = arena };
        int r;

        if (replaces) {
                r = change_entries(DCB_CMD_IEEE_SET, link, dscp, priorities & ~have, error);
                return r < 0 ? r : change_entries(DCB_CMD_IEEE_DEL, link, dscp, have & ~priorities, error);
        }

        /* A delete may unmap the DSCP whatever entries are left, so those go too, and come again. */
        r = dcb_read(link, &before, error);
        if (r >= 0)
                r = change_entries(DCB_CMD_IEEE_DEL, link, dscp, have, error);
        if (r >= 0)
                r = change_entries(DCB_CMD_IEEE_SET, link, dscp, priorities, error);
        if (r < 0) {
                (void) dcb_put_back(link, &before, NULL);
                return r;
        }
        return dcb_put_back(link, &before, error);
}
