/* SPDX-License-Identifier: MIT */
#pragma once

/* What the responder knows of its node. All of it is from the daemon's files under /run, and is read when it
 * is asked for. Asking the kernel instead could wait for a removal that in turn waits for the responder. */

#include "table/table-file.h"

typedef struct Published {
        char *table_data, *roster_data;
        TableFile table;
        Roster roster;
        uint64_t roster_checksum;

        char *summary;
        uint64_t summary_stamp;
} Published;

void published_done(Published *published);

/* The endpoint with the address `own`, if the table has `remote` on the same network; else NULL. Like the
 * next, the result is good until the next call. */
const LocalEndpoint *published_find_local(Published *published, const Address *own, const Address *remote);

/* As JSON; NULL if it cannot be made, which is logged. */
const char *published_summary(Published *published);
