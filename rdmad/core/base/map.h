/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/alloc.h"

typedef struct MapEntry MapEntry;

/* A hash table from strings to pointers, in an arena. `(Map){ .arena = arena }` is an empty one. */
typedef struct Map {
        Arena *arena;
        bool any_case;

        MapEntry *entries;
        size_t n, capacity;
} Map;

void *map_get(const Map *map, const char *key);

/* Adds a value that is not NULL and returns NULL, or returns the value that the key has already. The map
 * does not copy the key. */
void *map_add(Map *map, const char *key, const void *value);
