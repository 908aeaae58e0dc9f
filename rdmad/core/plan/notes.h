/* SPDX-License-Identifier: MIT */
#pragma once

/* What only the daemon knows, kept under /run for rdmactl and for the daemon's next start. */

#include "model/json.h"
#include "plan/kind.h"

#define NOTES_FILE RUN_DIRECTORY "/notes.json"

/* Why the engine has given up on a setting, for now or for good. */
typedef struct Trouble {
        const char *kind, *target, *reason;
} Trouble;

typedef struct Notes {
        uint32_t pid;
        const char *node;      /* the row that this node has found to be its own */
        const char *name;      /* what /etc/rdmad/node said when the files were read; may be "" */
        const char *digest;    /* of the files in force */
        bool on_trial;         /* those are STORE_TRIAL, not STORE_CURRENT */
        const char *skipped;   /* why the file in /etc is not the one in force */
        const char *unwritten; /* why the files under /run cannot be kept up to date */
        int64_t confirm_by;    /* by now(); 0 unless an apply awaits its confirmation */
        bool etcd_synced;      /* the states of the watched nodes are being kept current */

        Trouble *troubles;
        size_t n_troubles;
} Notes;

/* Leaves them empty if there are none that can be read. */
void notes_load(Arena *arena, Notes *ret);
json_t *notes_to_json(const Notes *notes);

const char *notes_find_trouble(const Notes *notes, const Kind *kind, const char *target);
