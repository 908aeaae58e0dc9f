/* SPDX-License-Identifier: MIT */
#pragma once

/* What tells one card from another that has the same PCI address. */

#include "model/host.h"

/* A card's MAC and GUID. Either can be missing: the netdev and the RDMA device register one after the other,
 * an InfiniBand port has no MAC, and a LAG has one device for two functions. */
typedef struct Card {
        const char *mac, *guid;
} Card;

Card card_at(const Host *host, const char *pci);

static inline bool card_is_known(const Card *card) {
        return card->mac || card->guid;
}

/* Both are false if the two cards have no identifier in common to compare. */
bool card_is_same(const Card *a, const Card *b);
bool card_is_other(const Card *a, const Card *b);

/* For Reading.instance, so that one card's failure does not stop the next. */
int64_t card_instance(const Host *host, const char *pci);
