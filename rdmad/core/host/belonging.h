/* SPDX-License-Identifier: MIT */
#pragma once

/* What the kernel keeps for a link, in a form from which it can be made again: an address with all its
 * attributes, a route of any shape, a stacked link, and so on. Links are known by name in it, since one that
 * is made anew has another ifindex. */

#include "model/host.h"

/* In the order in which they depend on one another. */
typedef enum BelongingType {
        BELONGING_CHILD, /* a stacked link */
        BELONGING_MASTER,
        BELONGING_MAC, /* of a bond */
        BELONGING_MTU,
        BELONGING_SYSCTL,
        BELONGING_UP,
        BELONGING_ADDRESS,
        BELONGING_NEXT_HOP,
        BELONGING_ROUTE,
        BELONGING_NEIGHBOUR,
} BelongingType;

typedef struct Belonging {
        BelongingType type;
        /* The type and the place, such as "mtu eth0.7". Two Belongings of one name compete for that
         * place. */
        const char *name;
        const char *value; /* a text, or the netlink request that makes it, in hexadecimal */
        Strings links;     /* the request numbers them from 1 in this order */
        Strings ways;      /* the next hops of a route, or the members of a group */
        int64_t valid_until, preferred_until; /* in seconds of now(); -1 for ever */
        bool follows;       /* a secondary address, or a route that another of its name comes before */
        bool needs_carrier; /* the kernel drops it with the carrier, and so a little after the cause */
        bool automatic;     /* the kernel or a routing daemon has made it */

        Prefix address; /* if it is one */
        Route route;    /* if it is one, with its last next hop; not stored */
} Belonging;

extern const Words belonging_type_words;

typedef struct Belongings {
        Belonging *items; /* in the order to make them in */
        size_t n_items;
} Belongings;

typedef struct BelongingQuery {
        Strings links;
        Strings sysctls; /* paths under /proc/sys/net */
        Strings sources; /* addresses: routes that have one as their source count, by whichever link */
        /* If not NULL, only those with these names count, and routes and next hops by any link. */
        const Map *names;
        bool shallow; /* leave out addresses and all later types, which can take long to list */
} BelongingQuery;

int belongings_list(const BelongingQuery *query, Arena *arena, Belongings *ret, Error *error);

/* Adds the paths of the link's sysctls that a new link would not have. */
void link_list_own_sysctls(const char *link, Arena *arena, Strings *paths);

/* Makes it again, with the rest of its lifetimes. Without `replace`, one of the same name stays. */
int belonging_put(const Belonging *belonging, bool replace, Error *error);

static inline bool is_ipv6_address(const Belonging *belonging) {
        return belonging->type == BELONGING_ADDRESS && !address_is_ipv4(&belonging->address.address);
}

/* The part of the name after the type. */
static inline const char *belonging_target(const Belonging *belonging) {
        const char *space = strchr(belonging->name, ' ');

        return space ? space + 1 : belonging->name;
}

/* The rest is private to belonging-list.c and belonging-put.c. */
struct nlmsghdr;
typedef uint32_t (*IndexMapper)(uint32_t index, void *userdata);
/* Replaces each ifindex in a request. False if it is no request that a Belonging can hold. */
bool request_map_indexes(struct nlmsghdr *request, IndexMapper map, void *userdata);
