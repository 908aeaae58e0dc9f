/* SPDX-License-Identifier: MIT */

/* To ASan an arena is a few large blocks, so it would miss an overrun from one object into the next. These
 * put poison behind each. */

#include <sanitizer/asan_interface.h>

#include "base/alloc.h"
#include "tests/fuzz/fuzz.h"

#define FENCE_SIZE 32U

REAL(arena_alloc);
REAL(arena_grow);
WRAPPER(arena_alloc);
WRAPPER(arena_grow);
WRAPPER(arena_strndup);
WRAPPER(arena_strdup);

void *wrap_arena_alloc(Arena *arena, size_t size) {
        char *p = real_arena_alloc(arena, size + FENCE_SIZE);

        ASAN_POISON_MEMORY_REGION(p + size, FENCE_SIZE);
        return p;
}

/* An array that has moved has room for twice as many. */
void *wrap_arena_grow(Arena *arena, const void *array, size_t n, size_t size) {
        char *p = real_arena_grow(arena, array, n, size);

        if (p != array) {
                ASAN_POISON_MEMORY_REGION(p + n * size, n * size);
                (void) wrap_arena_alloc(arena, 0);
        }
        ASAN_UNPOISON_MEMORY_REGION(p + n * size, size);
        return p;
}

char *wrap_arena_strndup(Arena *arena, const char *s, size_t n) {
        n = strnlen(s, n);
        return memcpy(wrap_arena_alloc(arena, n + 1), s, n);
}

char *wrap_arena_strdup(Arena *arena, const char *s) {
        return s ? wrap_arena_strndup(arena, s, strlen(s)) : NULL;
}
