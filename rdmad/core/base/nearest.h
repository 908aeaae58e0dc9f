/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/text.h"

/* The search for what a mistyped word was meant to be. Set `typed`, then offer each candidate. */
typedef struct Nearest {
        const char *typed;
        const char *word; /* NULL while no candidate is close enough */
        size_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
void nearest_offer_words(Nearest *nearest, const Words *words);
