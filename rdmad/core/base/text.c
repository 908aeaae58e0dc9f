/* SPDX-License-Identifier: MIT */

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

static const char size_units[] = "KMGTP";

bool endswith(const char *s, const char *suffix) {
        size_t n = strlen(s), m = strlen(suffix);

        return n >= m && streq(s + n - m, suffix);
}

char *strstrip(char *s) {
        size_t n = strlen(s);

        while (n > 0 && isspace((unsigned char) s[n - 1]))
                s[--n] = '\0';
        while (isspace((unsigned char) *s))
                s++;
        return s;
}

static int parse_digits(const char **s, uint64_t *ret) {
        char *end;

        if (!isdigit((unsigned char) **s))
                return -EINVAL;

        errno = 0;
        *ret = strtoull(*s, &end, 10);
        *s = end;
        return errno == 0 ? 0 : -ERANGE;
}

int parse_unsigned(const char *s, uint64_t max, uint64_t *ret) {
        uint64_t value;
        int r;

        r = parse_digits(&s, &value);
        if (r < 0)
                return r;
        if (*s != '\0')
                return -EINVAL;
        if (value > max)
                return -ERANGE;

        *ret = value;
        return 0;
}

int parse_size(const char *s, uint64_t *ret) {
        unsigned shift = 0;
        uint64_t value;
        int r;

        r = parse_digits(&s, &value);
        if (r < 0)
                return r;

        s += strspn(s, " ");
        const char *unit = *s ? strchr(size_units, toupper((unsigned char) *s)) : NULL;
        if (unit) {
                shift = 10 * (unsigned) (unit - size_units + 1);
                s += strcaseeq(s + 1, "iB") ? 2 : 1;
        }
        if (*s != '\0' && !strcaseeq(s, "B"))
                return -EINVAL;
        if (value > (uint64_t) INT64_MAX >> shift)
                return -ERANGE;

        *ret = value << shift;
        return 0;
}

ShortText size_to_text(uint64_t bytes) {
        size_t unit = 0;
        ShortText t;

        for (; bytes > 0 && bytes % 1024 == 0 && size_units[unit]; unit++)
                bytes /= 1024;

        snprintf(t.text, sizeof(t.text), "%" PRIu64 "%c", bytes, unit > 0 ? size_units[unit - 1] : '\0');
        return t;
}

const char *word_of(const Words *words, int value) {
        return value >= 0 && (size_t) value < words->n ? words->words[value] : NULL;
}

int word_find(const Words *words, const char *word) {
        for (size_t i = 0; word && i < words->n; i++)
                if (strcaseeq(words->words[i], word))
                        return (int) i;
        return -EINVAL;
}

bool strings_contain(const Strings *strings, const char *s) {
        return FIND(item, strings->items, strings->n, streq(*item, s));
}

void strings_add(Arena *arena, Strings *strings, const char *s) {
        if (!strings_contain(strings, s))
                *ARENA_APPEND(arena, strings->items, strings->n) = s;
}

static int compare_versions(const void *a, const void *b) {
        return strverscmp(*(const char *const *) a, *(const char *const *) b);
}

void strings_sort(Strings *strings) {
        if (strings->n > 1)
                qsort(strings->items, strings->n, sizeof(char *), compare_versions);
}

char *strings_join(Arena *arena, const Strings *strings, const char *separator) {
        size_t size = 1 + SUM(size_t, item, strings->items, strings->n, strlen(*item) + strlen(separator));
        char *joined = arena_alloc(arena, size), *p = joined;
        for (size_t i = 0; i < strings->n; i++)
                p = stpcpy(stpcpy(p, i > 0 ? separator : ""), strings->items[i]);
        return joined;
}

Strings strings_split(Arena *arena, const char *s, const char *separators) {
        Strings pieces = {};

        for (s += strspn(s, separators); *s; s += strspn(s, separators)) {
                size_t n = strcspn(s, separators);

                *ARENA_APPEND(arena, pieces.items, pieces.n) = arena_strndup(arena, s, n);
                s += n;
        }
        return pieces;
}
