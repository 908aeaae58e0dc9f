/* SPDX-License-Identifier: MIT */

#include <ctype.h>

#include "host/mstconfig.h"

/* The column widths of mstconfig 4.21, which puts no blank after a text that fills its column. */
#define NAME_WIDTH 36
#define VALUE_WIDTH 16

#define COLUMNS_MAX 3

typedef struct Columns {
        bool factory, current;
} Columns;

typedef struct Token {
        const char *start;
        size_t length;
} Token;

/* A token ends at a blank, or after ')', where two values have run together. */
static size_t tokenize(const char *p, Token *tokens, size_t max) {
        size_t n = 0;

        for (p += strspn(p, " \t"); *p && n < max; p += strspn(p, " \t")) {
                size_t length = strcspn(p, " \t)");

                tokens[n++] = (Token){ p, length + (p[length] == ')') };
                p += tokens[n - 1].length;
        }
        return n;
}

/* The length of a long name that has run into its first value. That value is most often the same as a later
 * one; if not, its padding shows where it began. */
static size_t fused_name_length(const Token *tokens, size_t n) {
        const Token *fused = &tokens[0];

        for (const Token *later = &tokens[1]; later < tokens + n; later++)
                if (!isdigit((unsigned char) later->start[0]) &&
                    fused->length >= NAME_WIDTH + later->length &&
                    memcmp(fused->start + fused->length - later->length, later->start, later->length) == 0)
                        return fused->length - later->length;

        const char *end = n > 1 ? tokens[1].start : fused->start + strlen(fused->start);
        size_t span = (size_t) (end - fused->start);

        return span >= NAME_WIDTH + VALUE_WIDTH && span - VALUE_WIDTH < fused->length ? span - VALUE_WIDTH
                                                                                      : 0;
}

static void parse_row(Arena *arena, const char *line, Columns columns, PciFunction *function) {
        size_t n_values = 1U + columns.factory + columns.current;
        Token tokens[1 + COLUMNS_MAX + 1];

        if (line[0] != ' ' && line[0] != '*')
                return;
        line += startswith(line + 1, "RO ") ? 3 : 1;

        size_t n = tokenize(line, tokens, ELEMENTSOF(tokens));
        size_t length = n == n_values ? fused_name_length(tokens, n) : 0;
        if (length > 0) {
                memmove(&tokens[2], &tokens[1], (n++ - 1) * sizeof(Token));
                tokens[1] = (Token){ tokens[0].start + length, tokens[0].length - length };
                tokens[0].length = length;
        }
        if (n != 1 + n_values)
                return;

        const char *words[1 + COLUMNS_MAX] = {};
        for (size_t i = 0; i < n; i++)
                words[i] = arena_strndup(arena, tokens[i].start, tokens[i].length);

        *ARENA_APPEND(arena, function->knobs, function->n_knobs) = (FirmwareKnob){
                .name = words[0],
                .factory = columns.factory ? words[1] : NULL,
                .current = columns.current ? words[n - 2] : NULL,
                .next = words[n - 1],
        };
}

const char *mstconfig_find_error(Arena *arena, const char *output) {
        const char *error = strstr(output, "-E- ");

        return error ? strstrip(arena_strndup(arena, error + 4, strcspn(error + 4, "\n"))) : NULL;
}

void mstconfig_parse(Arena *arena, const char *output, PciFunction *function) {
        Strings lines = strings_split(arena, output, "\r\n");
        bool in_table = false;
        Columns columns = {};

        /* The headings do not line up with the values, so only their presence counts. */
        FOREACH(line, lines.items, lines.n)
                if (startswith(*line, "Configurations:")) {
                        columns = (Columns){ .factory = strstr(*line, "Default"),
                                             .current = strstr(*line, "Current") };
                        in_table = true;
                } else if (in_table)
                        parse_row(arena, *line, columns, function);

        /* A query can print a good table and still fail on some other group of knobs. */
        function->knobs_read = true;
        if (function->n_knobs == 0)
                function->knobs_error = mstconfig_find_error(arena, output)
                                                ?: "mstconfig printed no table of knobs";
}

static bool parse_number(const char *s, const char *end, uint64_t *ret) {
        char *stop;

        if (!isdigit((unsigned char) s[0]))
                return false;

        *ret = strtoull(s, &stop, s[0] == '0' && tolower((unsigned char) s[1]) == 'x' ? 16 : 10);
        return streq(stop, end);
}

static bool value_number(const char *value, uint64_t *ret) {
        if (strchr(value, '('))
                return parse_number(strchr(value, '(') + 1, ")", ret);
        if (!strcaseeq(value, "true") && !strcaseeq(value, "false"))
                return parse_number(value, "", ret);

        *ret = strcaseeq(value, "true");
        return true;
}

bool mstconfig_value_equal(const char *printed, const char *wanted) {
        size_t length = strcspn(wanted, "(");
        uint64_t a, b;

        /* The name decides where both have one, since its number can differ between versions of the tool. */
        if (length == strcspn(printed, "(") && strncasecmp(printed, wanted, length) == 0)
                return true;
        if (strchr(printed, '(') && strchr(wanted, '('))
                return false;

        return value_number(printed, &a) && value_number(wanted, &b) && a == b;
}

const char *mstconfig_value_argument(Arena *arena, const char *wanted) {
        const char *name = arena_strndup(arena, wanted, strcspn(wanted, "("));

        return strcaseeq(name, "true") ? "1" : strcaseeq(name, "false") ? "0" : name;
}
