/* SPDX-License-Identifier: MIT */
#pragma once

/* From the entries of "nodes" to a Roster. */

#include "config/networks.h"
#include "model/roster-builder.h"

/* Counts the list `rows` against the limits, expands it, and puts the roster in `arena`. Returns the
 * builder, which remembers where each row came from, or NULL on failure. */
RosterBuilder *read_rows(Reader *reader, const Value *rows, const Networks *networks, Arena *arena,
                         Roster *ret);

/* Where a node's address on one of its networks was written. */
const Value *rows_find_address(const RosterBuilder *builder, const char *node, const char *network);

bool node_name_is_valid(const char *name);
