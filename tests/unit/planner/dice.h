/* SPDX-License-Identifier: MIT */
#pragma once

/* SplitMix64, so that a seed means the same with any libc. */

#include "base/macro.h"

typedef struct Dice {
        uint64_t state;
} Dice;

static inline uint32_t roll(Dice *dice, size_t sides) {
        uint64_t z = dice->state += UINT64_C(0x9e3779b97f4a7c15);

        z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
        return (uint32_t) ((z ^ z >> 31) % sides);
}

static inline bool one_in(Dice *dice, size_t n) {
        return roll(dice, n) == 0;
}

#define PICK(dice, type, ...) \
        (((type[]){ __VA_ARGS__ })[roll((dice), ELEMENTSOF(((type[]){ __VA_ARGS__ })))])
#define PICK_TEXT(dice, ...) PICK(dice, const char *, __VA_ARGS__)
