/* SPDX-License-Identifier: MIT */
#pragma once

/* What the files say, as one tree whose every part knows where it was written. libconfig's own tree cannot
 * span files, and rows from a CSV file take this form too, so that one reader serves both. */

#include "base/alloc.h"

/* libconfig compares each member of a group with all those before it. No group needs more members than
 * there are networks. */
#define GROUP_MEMBERS_MAX 256U

/* The limit for all files together. A Value takes a hundred times the memory of its shortest text. */
#define VALUES_MAX 4000000U

typedef struct Location {
        const char *file;
        uint32_t line;
} Location;

typedef enum ValueType {
        VALUE_GROUP,
        VALUE_LIST, /* in ( ) or [ ] */
        VALUE_STRING,
        VALUE_INTEGER,
        VALUE_BOOLEAN,
} ValueType;

typedef struct Value Value;

struct Value {
        Location at;
        const char *key; /* for an entry of a list, the list's */
        Value *next;
        ValueType type;
        bool is_entry;
        union {
                struct {
                        Value *first, *last;
                        size_t n;
                };
                const char *string; /* without outer blanks */
                struct {
                        int32_t integer;
                        bool is_hexadecimal;
                };
                bool boolean;
        };
};

/* `parent` may be NULL. `key` is not copied, and is not used if the parent is a list. */
Value *value_add(Arena *arena, Value *parent, const char *key, ValueType type, Location at);
Value *value_add_string(Arena *arena, Value *parent, const char *key, const char *string, Location at);
void value_append(Value *parent, Value *child);

/* NULL unless `group` is a group that has this key. */
Value *value_member(const Value *group, const char *key);
Value *value_member_in_any_case(const Value *group, const char *key);

/* These take anything, NULL too: what is neither a group nor a list has no children. */
Value *value_first(const Value *value);
size_t value_length(const Value *value);

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a declarator
#define VALUE_FOREACH(child, parent) \
        for (const Value *child = value_first(parent); child; child = child->next)
// NOLINTEND(bugprone-macro-parentheses)
