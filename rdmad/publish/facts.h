/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon knows of the other nodes. It takes no memory until something is learned. */

#include "model/claim.h"

/* Nodes that are alike share one. */
typedef struct SharedSummary SharedSummary;

typedef struct Facts {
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
} Facts;

/* Forgets all. `spec` may be NULL. */
void facts_reset(Facts *facts, const Spec *spec);

/* Takes up the addresses that the daemon knew before its restart. */
void facts_restore(Facts *facts);

/* Makes every state unknown. Addresses stay: an old one serves better than none. */
void facts_doubt(Facts *facts);

/* The claim has passed claim_check(). `summary` may be NULL. */
void facts_learn(Facts *facts, const Node *node, const Claim *claim, SharedSummary *summary);

/* NULL if too many different ones are kept already. The caller releases it. */
SharedSummary *facts_share_summary(Facts *facts, const Summary *summary);
void facts_release_summary(Facts *facts, SharedSummary *summary);

/* An entry of ListSummaries, or NULL. */
json_t *facts_summary_to_json(const Facts *facts, const Node *node);
