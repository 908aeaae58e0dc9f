/* SPDX-License-Identifier: MIT */

#include "config/tuning.h"

#define LOSSLESS_DSCP 26
#define LOSSLESS_PERCENT 90
#define CNP_DSCP "48"
#define CNP_PRIORITY "6"

static void imply(Arena *arena, NetworkSpec *n, const char *key, const char *value) {
        if (!network_value(n, key))
                *ARENA_APPEND(arena, n->values, n->n_values) = (NamedValue){ key, value };
}

/* The rest of the traffic, which is on priority 0 unless it is marked, is left a tenth. */
static const char *share_bandwidth(Arena *arena, int32_t lossless) {
        Strings words = {};

        for (int32_t priority = 0; priority < PRIORITIES; priority++)
                *LIST_APPEND(arena,
                             &words) = arena_printf(arena, "%d",
                                                    (priority == lossless) * LOSSLESS_PERCENT +
                                                            (priority == 0) * (100 - LOSSLESS_PERCENT));
        return strings_join(arena, &words, " ");
}

static void expand_lossless(Arena *arena, NetworkSpec *n) {
        n->dscp = n->dscp < 0 ? LOSSLESS_DSCP : n->dscp;

        /* With PFC given for one priority alone, that is where the traffic belongs. */
        if (n->priority < 0)
                n->priority = n->pfc > 0 && !(n->pfc & 1 << n->dscp / 8) ? __builtin_ctz((unsigned) n->pfc)
                                                                         : n->dscp / 8;
        n->pfc = n->pfc < 0 ? 1 << n->priority : n->pfc;

        imply(arena, n, "qos.ets", share_bandwidth(arena, n->priority));
        imply(arena, n, "qos.pause", "0");

        /* iWARP has TCP's congestion control, and no notifications of its own. */
        if (n->link == LINK_ROCE) {
                imply(arena, n, "qos.ecn", "1");
                imply(arena, n, "qos.cnp_dscp", CNP_DSCP);
        }
}

/* The first of these keys that the file has. */
static const Value *blame(const Network *network, const char *key, const char *other) {
        return network_given(network, key) ?: network_given(network, other) ?: network_given(network, "lossless");
}

static bool check_notifications(Reader *reader, const Network *network) {
        const NetworkSpec *n = &network->spec;
        int32_t dscp = network_number(n, "qos.cnp_dscp"), priority = network_number(n, "qos.cnp_priority");

        if (dscp < 0 && priority >= 0)
                return reader_fail(reader, network_given(network, "qos.cnp_priority"),
                                   "\"cnp_priority\" needs the \"cnp_dscp\" that maps to it");
        if (dscp >= 0 && dscp == n->dscp)
                return reader_fail(
                        reader, blame(network, "qos.cnp_dscp", "dscp"),
                        "congestion notifications need a DSCP of their own, and \"dscp\" and \"cnp_dscp\" are both %d",
                        dscp);
        return true;
}

bool network_complete_tuning(Reader *reader, Network *network) {
        NetworkSpec *n = &network->spec;

        if (network_number(n, "lossless") > 0)
                expand_lossless(reader->arena, n);
        if (network_value(n, "qos.cnp_dscp"))
                imply(reader->arena, n, "qos.cnp_priority", CNP_PRIORITY);

        if (n->pfc > 0 && network_number(n, "qos.pause") > 0)
                return reader_fail(
                        reader, network_given(network, "qos.pause"),
                        "a port cannot have both PFC and global pause; set pause = false, or pfc = []");
        if (network_number(n, "ethtool.autoneg") == 0 && !network_value(n, "ethtool.speed"))
                return reader_fail(reader, network_given(network, "ethtool.autoneg"),
                                   "autoneg = false needs a \"speed\"");
        return check_notifications(reader, network);
}
