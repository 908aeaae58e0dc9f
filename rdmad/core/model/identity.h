/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"
#include "table/roster.h"

/* What a node knows of itself, from which it finds its row. */
typedef struct Identity {
        const char *name; /* from /etc/rdmad/node or --node; if set, nothing else counts */
        const char *hostname;
        const Address *addresses;
        size_t n_addresses;
} Identity;

/* Finds the row by name, else host name, else address. -ENOENT for none, -ENOTUNIQ for two. */
int identity_find_row(const Identity *identity, const Roster *roster, const Node **ret, Error *error);
