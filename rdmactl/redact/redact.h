/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/json.h"

/* Takes over a snapshot, and returns it with other host names, addresses, GIDs, MACs and GUIDs, wherever in
 * a string they stand. What is equal stays equal and what shares a subnet still does, so the findings stay
 * the same. A host name that is also an ordinary word, such as "vm", is replaced only where the
 * structure says that it is a host's. The replacements are drawn at random for each call, and are kept
 * nowhere. */
json_t *snapshot_redact(json_t *snapshot);
