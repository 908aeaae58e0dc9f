/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/alloc.h"

/* Both take NULL, which equals only itself. */
static inline bool streq(const char *a, const char *b) {
        return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool strcaseeq(const char *a, const char *b) {
        return a && b ? strcasecmp(a, b) == 0 : a == b;
}

static inline bool isempty(const char *s) {
        return !s || s[0] == '\0';
}

/* What follows the prefix, or NULL. */
static inline const char *startswith(const char *s, const char *prefix) {
        return strncmp(s, prefix, strlen(prefix)) == 0 ? s + strlen(prefix) : NULL;
}

static inline const char *plural(size_t n) {
        return n == 1 ? "" : "s";
}

bool endswith(const char *s, const char *suffix);

/* Cuts white space off both ends, in place. */
char *strstrip(char *s);

/* Decimal digits and nothing else. -EINVAL, or -ERANGE above `max`. */
int parse_unsigned(const char *s, uint64_t max, uint64_t *ret);

/* "4096", "2M", "2 MB", "2MiB", in any case; every unit is a power of 1024. */
int parse_size(const char *s, uint64_t *ret);

typedef struct ShortText {
        char text[64];
} ShortText;

/* Spells a size in the largest unit that divides it: "2M". The text lasts for the enclosing expression. */
ShortText size_to_text(uint64_t bytes);
#define SIZE_TEXT(bytes) (size_to_text(bytes).text)

/* The words for an enum's values, indexed by value. A NULL word stands for "unknown" or "not set". */
typedef struct Words {
        const char *const *words;
        size_t n;
} Words;

#define DEFINE_WORDS(name, ...)                                    \
        static const char *const name##_array[] = { __VA_ARGS__ }; \
        const Words name = { name##_array, ELEMENTSOF(name##_array) }

const char *word_of(const Words *words, int value);
int word_find(const Words *words, const char *word); /* in any case; -EINVAL if it is not there */

/* A list of strings in an arena. The list does not copy them. */
typedef struct Strings {
        const char **items;
        size_t n;
} Strings;

bool strings_contain(const Strings *strings, const char *s);
void strings_add(Arena *arena, Strings *strings, const char *s); /* unless it is there already */
#define strings_addf(arena, strings, ...) strings_add((arena), (strings), arena_printf((arena), __VA_ARGS__))
void strings_sort(Strings *strings); /* so that eth2 comes before eth10 */
char *strings_join(Arena *arena, const Strings *strings, const char *separator);
Strings strings_split(Arena *arena, const char *s, const char *separators); /* drops empty pieces */

/* FNV-1a. It tells contents apart and spreads keys; it is no defence against a forger. */
#define HASH_INIT UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
        for (size_t i = 0; i < size; i++)
                hash = (hash ^ ((const uint8_t *) data)[i]) * UINT64_C(0x100000001b3);
        return hash;
}
