/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "base/ascii.h"
#include "rdmactl/fabric/fold.h"

#define DIGITS_MAX 9

typedef struct Name {
        const char *text, *suffix;
        int prefix_length, width; /* a width of 0 if it has no number to fold at */
        unsigned long number;
} Name;

static Name name_split(const char *text) {
        const char *end = text + strlen(text), *start;

        while (end > text && !ascii_is_digit(end[-1]))
                end--;
        for (start = end; start > text && ascii_is_digit(start[-1]);)
                start--;

        if (start == end || end - start > DIGITS_MAX)
                return (Name){ text, "", (int) strlen(text), 0, 0 };
        return (Name){ text, end, (int) (start - text), (int) (end - start), strtoul(start, NULL, 10) };
}

static int compare_stems(const Name *a, const Name *b) {
        return strncmp(a->text, b->text, (size_t) MIN(a->prefix_length, b->prefix_length))
                       ?: a->prefix_length - b->prefix_length
                       ?: (a->width > 0) - (b->width > 0)
                       ?: strcmp(a->suffix, b->suffix);
}

static int compare_names(const void *x, const void *y) {
        const Name *a = x, *b = y;

        return compare_stems(a, b) ?: a->width - b->width ?: (a->number > b->number) - (a->number < b->number);
}

/* A range pads to the width of its first number, so 9-10 is one, and 9-010 is not. */
static bool continues(const Name *first, const Name *last, const Name *next) {
        return next->number == last->number + 1 &&
               next->width == snprintf(NULL, 0, "%0*lu", first->width, next->number);
}

static void print_family(FILE *f, const Name *names, size_t n) {
        if (n == 1) {
                fputs(names->text, f);
                return;
        }

        fprintf(f, "%.*s[", names->prefix_length, names->text);
        for (size_t first = 0, last; first < n; first = last + 1) {
                for (last = first; last + 1 < n && continues(&names[first], &names[last], &names[last + 1]);)
                        last++;

                fprintf(f, "%s%0*lu", first > 0 ? "," : "", names[first].width, names[first].number);
                if (last > first)
                        fprintf(f, "-%0*lu", names[last].width, names[last].number);
        }
        fprintf(f, "]%s", names->suffix);
}

const char *names_fold(Arena *arena, const Strings *names) {
        _cleanup_free_ Name *split = xcalloc(names->n + 1, sizeof(Name));
        _cleanup_free_ char *text = NULL;
        size_t size;

        for (size_t i = 0; i < names->n; i++)
                split[i] = name_split(names->items[i]);
        qsort(split, names->n, sizeof(Name), compare_names);

        FILE *f = must_have(open_memstream(&text, &size));
        for (size_t first = 0, end; first < names->n; first = end) {
                end = first + 1;
                while (end < names->n && split[first].width > 0 &&
                       compare_stems(&split[first], &split[end]) == 0)
                        end++;

                if (first > 0)
                        fputc(',', f);
                print_family(f, split + first, end - first);
        }
        (void) fclose(f);
        return arena_strdup(arena, must_have(text));
}
