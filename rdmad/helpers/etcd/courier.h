/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns keys and records into checked, typed values, and hands them to the daemon in batches. */

#include "base/map.h"
#include "helpers/etcd/daemon.h"
#include "model/claim.h"

typedef struct Parcel {
        const Node *node;
        Claim claim;
        int32_t summary; /* an index into Batch.summaries, or -1 */
} Parcel;

typedef struct Batch {
        Arena *arena;
        Parcel *parcels;
        size_t n_parcels;
        json_t *summaries;
        Map summary_by_line; /* to the index */
        const char *last_line;
        int32_t last_summary;
        size_t size; /* of the records that it was made from */
        uint64_t dropped;
} Batch;

typedef struct Courier {
        Daemon *daemon;
        const Spec *spec;
        Batch batch;
        bool *has_key; /* for each node, as far as its folder has been listed */
        uint64_t dropped;
} Courier;

void courier_init(Courier *courier, Daemon *daemon, const Spec *spec);
void courier_done(Courier *courier);

void courier_put(Courier *courier, const char *key, const char *record, bool is_leased);
void courier_delete(Courier *courier, const char *key);
void courier_flush(Courier *courier);

/* A watched node of that folder whose key is not put between these two is down. */
void courier_begin_listing(Courier *courier, const char *folder);
void courier_end_listing(Courier *courier, const char *folder);
