/* SPDX-License-Identifier: MIT */
#pragma once

/* Where a key's search starts in the roster's hash tables; it goes on to the next slot until one is empty.
 * A roster can be written out and mapped by another program, so these are part of that file's format. */

#include <endian.h>

#include "base/ascii.h"
#include "table/address.h"

/* The finalizer of SplitMix64: each bit of the result depends on all of the input. */
static inline uint64_t hash_mix(uint64_t x) {
        x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
        x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
        return x ^ (x >> 31);
}

static inline uint64_t roster_hash_name(const char *name) {
        return hash_mix(hash_in_any_case(HASH_INIT, name));
}

static inline uint64_t roster_hash_address(const Address *address) {
        uint64_t halves[2];

        memcpy(halves, address->bytes, sizeof(halves));
        return hash_mix(hash_mix(be64toh(halves[0])) ^ be64toh(halves[1]));
}
