/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon knows of the other nodes. It takes no memory until something is learned. */

#include "model/peer-record.h"

/* Nodes with equal summaries share one copy. */
typedef struct SharedSummary SharedSummary;

typedef struct PeerCache {
        const Spec *spec;
        Peers peers; /* a view of the next three */
        uint8_t *presence;
        PeerAddress *addresses;
        PeerPort *ports;
        uint8_t *states; /* State */
        SharedSummary **summaries;

        void *summary_tree;
        size_t summary_bytes;
        bool changed; /* `peers` has; the user clears it */
} PeerCache;

/* Forgets all. `spec` may be NULL. */
void peer_cache_reset(PeerCache *cache, const Spec *spec);

/* Takes up the addresses that the daemon knew before its restart. */
void peer_cache_restore(PeerCache *cache);

/* Makes every state unknown. Addresses stay: an old one serves better than none. */
void peer_cache_doubt(PeerCache *cache);

/* The record must have passed peer_record_check(). `summary` may be NULL. */
void peer_cache_learn(PeerCache *cache, const Node *node, const PeerRecord *peer_record,
                      SharedSummary *summary);

/* NULL if too many different ones are kept already. The caller releases it. */
SharedSummary *peer_cache_share_summary(PeerCache *cache, const Summary *summary);
void peer_cache_release_summary(PeerCache *cache, SharedSummary *summary);

/* An entry of ListSummaries, or NULL. */
json_t *peer_cache_summary_to_json(const PeerCache *cache, const Node *node);
