/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes the files that librdmad reads. table/table-file.h has their format. */

#include "apply/upkeep.h"
#include "model/table.h"
#include "table/table-file.h"

typedef struct TableWriter {
        Upkeep *upkeep;
        /* The engine takes up a new Spec before the old one is freed, so a new roster has a new address. */
        const Roster *roster;
        uint64_t roster_checksum; /* of the file that holds it; 0 if that is not written */
        uint64_t peers_checksum;  /* the same, or 0 if nothing has been learned */
        bool peers_saved;
        uint64_t contents; /* a checksum of the table, less its generation */
        uint64_t roster_stamp, peers_stamp, table_stamp;
} TableWriter;

/* The peers' file can be large too, and so is written only after this. */
static inline void table_writer_forget_peers(TableWriter *writer) {
        writer->peers_saved = false;
}

/* Writes the roster and the peers if they are new or lost. Returns whether the table has changed. */
bool table_writer_prepare(TableWriter *writer, const Table *table, const LocalEndpoints *locals);

/* Writes the table unless that generation is there already, and tells whether it did. */
bool table_writer_commit(TableWriter *writer, const Table *table, const LocalEndpoints *locals,
                         uint64_t generation);
