/* SPDX-License-Identifier: MIT */
#pragma once

/* Which overrides apply to which node. */

#include "config/reader.h"

/* One override for one node is one match. */
#define MATCHES_MAX 1000000U

/* The overrides that a node has matched, from the last back to the first. Nodes that match the same ones
 * share one Combination, so its address tells them apart. */
typedef struct Combination Combination;

struct Combination {
        const Value *override; /* NULL in the combination of none */
        const Combination *before;
        size_t length;
        Combination *extended; /* this one and the latest override that any of its nodes has matched */
};

/* Returns the combination of each node of the roster, in the reader's arena, or NULL on failure. The time it
 * takes is linear in the number of matches. */
Combination **overrides_match(Reader *reader, const Value *list, const Roster *roster);
