/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/record.h"

/* Says which Fields describe the object under a key. The key of the whole snapshot is "". */
typedef struct RedactPart {
        const char *key; /* NULL ends a list */
        const Field *fields;
} RedactPart;

/* Takes over a snapshot, and returns it with other host names, addresses, GIDs, MACs and GUIDs. Each text is
 * treated by its TextClass, or as prose if no Field describes it. What is equal stays equal and what shares
 * a subnet still does, so the findings stay the same. The replacements are drawn at random for each call,
 * and are kept nowhere. */
json_t *snapshot_redact(json_t *snapshot, const RedactPart *parts);
