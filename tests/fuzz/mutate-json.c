/* SPDX-License-Identifier: MIT */

/* Changing bytes mostly breaks the syntax, and then only jansson is tested. This changes one value. */

#include "model/json.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed);

typedef struct Place {
        json_t *parent, *value;
        const char *key; /* NULL in an array */
        size_t index;
} Place;

typedef struct Places {
        Place *items;
        size_t n;
} Places;

static void list_places(json_t *json, Arena *arena, Places *places) {
        const char *key;
        json_t *value;
        size_t i;

        json_array_foreach(json, i, value) {
                *ARENA_APPEND(arena, places->items, places->n) = (Place){ json, value, .index = i };
                list_places(value, arena, places);
        }
        json_object_foreach(json, key, value) {
                *ARENA_APPEND(arena, places->items, places->n) = (Place){ json, value, .key = key };
                list_places(value, arena, places);
        }
}

static size_t below(unsigned *seed, size_t bound) {
        return (size_t) rand_r(seed) % bound;
}

static json_t *mutate_text(const char *old) {
        char text[256];

        snprintf(text, sizeof(text), "%s", old ?: "");
        text[LLVMFuzzerMutate((uint8_t *) text, strlen(text), sizeof(text) - 1)] = '\0';
        return json_text(text);
}

static json_t *mutate_number(json_int_t number, unsigned *seed) {
        static const json_int_t edges[] = { -1, 0, 1, 2, 255, 65536, INT32_MAX, UINT32_MAX, INT64_MAX };

        if (below(seed, 2) == 0)
                return json_integer(edges[below(seed, ELEMENTSOF(edges))]);

        (void) LLVMFuzzerMutate((uint8_t *) &number, sizeof(uint32_t), sizeof(number));
        return json_integer(number);
}

/* One of its type, so that names come to refer to one another. */
static json_t *borrow(const Places *places, const json_t *like, unsigned *seed) {
        const json_t *other = NULL;

        for (unsigned i = 0; i < 8 && (!other || json_typeof(other) != json_typeof(like)); i++)
                other = places->items[below(seed, places->n)].value;
        return json_deep_copy(other);
}

static json_t *mutate_value(const Places *places, const json_t *old, unsigned *seed) {
        if (json_is_boolean(old))
                return json_boolean(json_is_false(old));
        if (json_is_integer(old))
                return mutate_number(json_integer_value(old), seed);
        if (json_is_string(old) && below(seed, 2) == 0)
                return mutate_text(json_string_value(old));
        return borrow(places, old, seed);
}

static void mutate(const Places *places, unsigned *seed) {
        const Place *at = &places->items[below(seed, places->n)];
        size_t choice = below(seed, 6);

        if (choice == 0 && at->key)
                json_put(at->parent, at->key, json_null());
        else if (choice == 0)
                (void) json_array_remove(at->parent, at->index);
        else if (at->key)
                json_put(at->parent, at->key, mutate_value(places, at->value, seed));
        else if (choice < 4)
                json_push(at->parent, json_deep_copy(at->value));
        else
                (void) json_array_set_new(at->parent, at->index, mutate_value(places, at->value, seed));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed) {
        _cleanup_json_ json_t *json = json_loadb((const char *) data, size, 0, NULL);
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Places places = {};

        list_places(json, arena, &places);
        if (places.n == 0 || below(&seed, 16) == 0)
                return LLVMFuzzerMutate(data, size, max);

        mutate(&places, &seed);
        return MIN(json_dumpb(json, (char *) data, max, JSON_COMPACT), max);
}
