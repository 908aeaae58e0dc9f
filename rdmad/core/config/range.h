/* SPDX-License-Identifier: MIT */
#pragma once

/* Texts that stand for many: "gpu[001-128]", "node[1-3,7]", "rack[1-2]-node[1-4]". A range is counted as it
 * is read, and expanded one text at a time, so its size costs nothing until it has been accepted. */

#include "config/reader.h"

#define RANGE_BRACKETS_MAX 4U
#define RANGE_TEXT_MAX 253U /* the longest host name */

typedef struct Bracket {
        const char *open, *close;
        const char *next; /* what follows the current item: a comma, or `close` */
        uint32_t value, last;
        uint32_t width;
} Bracket;

typedef struct Range {
        const char *pattern;
        uint64_t count; /* it stops at UINT64_MAX */
        Bracket brackets[RANGE_BRACKETS_MAX];
        size_t n_brackets;
} Range;

typedef struct RangeText {
        char text[RANGE_TEXT_MAX + 1];
} RangeText;

/* The range points into the value. A string with no brackets is a range of one. */
bool read_range(Reader *reader, const Value *value, Range *ret);

/* The last bracket counts fastest. After its last text a range starts again. */
void range_next(Range *range, RangeText *ret);

/* A node's place on a network: an address, a range of them, "START+STEP", "auto" or "none". */
typedef struct AddressRange {
        const Value *value;
        Addressing addressing;
        Range range;
        Address next; /* these two are for START+STEP */
        uint64_t step;
} AddressRange;

/* The value must give `count` addresses, one for each node of its row. */
bool read_address_range(Reader *reader, const Value *value, uint64_t count, AddressRange *ret);

/* Gives no address unless the addressing is static. */
bool address_range_next(Reader *reader, AddressRange *range, Address *ret);
