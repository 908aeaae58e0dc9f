/* SPDX-License-Identifier: MIT */

#include "model/identity.h"
#include "base/paths.h"

#define WAY_OUT "write the name of its row to " CONFIG_DIRECTORY "/node"

/* The first two rows that a search came upon. */
typedef struct Matches {
        const Node *first, *second;
} Matches;

static void matches_add(Matches *matches, const Node *node) {
        if (!matches->first)
                matches->first = node;
        else if (!matches->second && node != matches->first)
                matches->second = node;
}

static Matches match_hostname(const Roster *roster, const char *hostname) {
        size_t n = strcspn(hostname, ".");
        _cleanup_free_ char *short_name = must_have(strndup(hostname, n));
        Matches matches = {};

        matches_add(&matches, roster_find_name(roster, hostname));
        matches_add(&matches, roster_find_name(roster, short_name));
        if (matches.first || hostname[n] == '.')
                return matches;

        /* If the node knows only its short name, a row may still have the full one. */
        FOREACH(node, roster->nodes, roster->n_nodes) {
                const char *name = roster_string(roster, node->name);

                if (strncasecmp(name, hostname, n) == 0 && name[n] == '.')
                        matches_add(&matches, node);
        }
        return matches;
}

static Matches match_addresses(const Roster *roster, const Identity *identity) {
        Matches matches = {};

        FOREACH(address, identity->addresses, identity->n_addresses)
                matches_add(&matches, roster_find_address(roster, address));
        return matches;
}

static int find_named_row(const Roster *roster, const char *name, const Node **ret, Error *error) {
        const Node *node = roster_find_name(roster, name);

        if (!node)
                return error_set(error, -ENOENT, "no row of \"nodes\" is named \"%s\"", name);

        *ret = node;
        return 0;
}

int identity_find_row(const Identity *identity, const Roster *roster, const Node **ret, Error *error) {
        const char *hostname = identity->hostname ?: "";

        if (!isempty(identity->name))
                return find_named_row(roster, identity->name, ret, error);

        Matches by_name = match_hostname(roster, hostname);
        Matches matches = by_name.first ? by_name : match_addresses(roster, identity);

        if (!matches.first)
                return error_set(
                        error, -ENOENT,
                        "no row of \"nodes\" has this node's host name (\"%s\") or one of its addresses; add one, or " WAY_OUT,
                        hostname);
        if (matches.second)
                return error_set(error, -ENOTUNIQ,
                                 "the rows \"%s\" and \"%s\" both match this node's %s; " WAY_OUT,
                                 roster_string(roster, matches.first->name),
                                 roster_string(roster, matches.second->name),
                                 by_name.first ? "host name" : "addresses");

        *ret = matches.first;
        return 0;
}
