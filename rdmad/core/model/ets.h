/* SPDX-License-Identifier: MIT */
#pragma once

/* How a port shares its bandwidth among traffic classes, and which priorities are in each. As text, the
 * classes stand in their order: "0,1,2,4,5,7:10% 3:90% 6:strict". */

#include "base/alloc.h"
#include "model/keys.h"

/* As in IEEE 802.1Qaz. */
typedef enum EtsAlgorithm {
        ETS_STRICT = 0,
        ETS_SHAPED = 1,
        ETS_SHARED = 2,
        ETS_VENDOR = 255,
} EtsAlgorithm;

typedef struct Ets {
        uint8_t class_of[PRIORITIES];
        uint8_t algorithm[PRIORITIES], percent[PRIORITIES]; /* of each class */
} Ets;

const char *ets_to_text(const Ets *ets, Arena *arena);
Ets ets_from_text(const char *text);

/* One bit for each class that has one of these priorities. */
unsigned ets_classes_of(const Ets *ets, unsigned priorities);

/* "3,4" for one bit each; empty for none. */
const char *priorities_to_text(unsigned mask, Arena *arena);
uint8_t priorities_from_text(const char *text); /* up to a colon */
