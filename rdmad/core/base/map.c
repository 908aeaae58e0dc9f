/* SPDX-License-Identifier: MIT */

#include "base/map.h"
#include "base/ascii.h"

struct MapEntry {
        const char *key;
        void *value;
};

/* The key's entry, or the free one where it belongs. */
static MapEntry *map_find(const Map *map, const char *key) {
        uint64_t hash = hash_in_any_case(HASH_INIT, key);

        for (size_t slot = (size_t) (hash ^ (hash >> 32));; slot++) {
                MapEntry *entry = &map->entries[slot & (map->capacity - 1)];

                if (!entry->key ||
                    (map->any_case ? ascii_equal_in_any_case(entry->key, key) : streq(entry->key, key)))
                        return entry;
        }
}

static void map_grow(Map *map) {
        Map old = *map;

        map->capacity = MAX(2 * old.capacity, 16U);
        map->entries = arena_alloc(map->arena, map->capacity * sizeof(MapEntry));

        FOREACH(entry, old.entries, old.capacity)
                if (entry->key)
                        *map_find(map, entry->key) = *entry;
}

void *map_get(const Map *map, const char *key) {
        return map->n > 0 ? map_find(map, key)->value : NULL;
}

void *map_add(Map *map, const char *key, const void *value) {
        if (2 * map->n >= map->capacity)
                map_grow(map);

        MapEntry *entry = map_find(map, key);
        if (entry->key)
                return entry->value;

        *entry = (MapEntry){ key, (void *) value };
        map->n++;
        return NULL;
}
