/* SPDX-License-Identifier: MIT */

#include "base/nearest.h"
#include "base/ascii.h"

#define WORD_MAX 64U

/* How many letters must be added, dropped, changed or swapped with a neighbour. Case does not count. */
static size_t edit_distance(const char *a, size_t n, const char *b, size_t m) {
        size_t rows[3][WORD_MAX + 1] = {};

        for (size_t j = 0; j <= m; j++)
                rows[0][j] = j;

        for (size_t i = 1; i <= n; i++) {
                size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
                char x = ascii_lower(a[i - 1]);

                row[0] = i;
                for (size_t j = 1; j <= m; j++) {
                        char y = ascii_lower(b[j - 1]);

                        row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (x != y));
                        if (i > 1 && j > 1 && x == ascii_lower(b[j - 2]) && y == ascii_lower(a[i - 2]))
                                row[j] = MIN(row[j], two_above[j - 2] + 1);
                }
        }
        return rows[n % 3][m];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
        size_t n = strlen(nearest->typed), m = strlen(candidate);

        if (n > WORD_MAX || m > WORD_MAX)
                return;

        /* If over a third of the word differs, it is another word, and a hint would mislead. */
        size_t distance = edit_distance(nearest->typed, n, candidate, m);
        if (distance > MAX(MAX(n, m) / 3, 1U) || (nearest->word && distance >= nearest->distance))
                return;

        nearest->word = candidate;
        nearest->distance = distance;
}

void nearest_offer_words(Nearest *nearest, const Words *words) {
        FOREACH(word, words->words, words->n)
                if (*word)
                        nearest_offer(nearest, *word);
}
