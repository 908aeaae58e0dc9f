/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"
#include "table/roster.h"

/* What a node knows of itself that can tell it which row is its own. */
typedef struct Identity {
        const char *name; /* from /etc/rdmad/node or --node; if set, nothing else counts */
        const char *hostname;
        const Address *addresses;
        size_t n_addresses;
} Identity;

/* By name, else by host name (short or full, in any case), else by address. -ENOENT if no row matches,
 * -ENOTUNIQ if two do. */
int identity_find_row(const Identity *identity, const Roster *roster, const Node **ret, Error *error);
