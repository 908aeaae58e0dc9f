/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "base/ascii.h"
#include "model/json.h"
#include "rdmactl/cli/quote.h"

#define ESCAPE_MAX 4 /* bytes for one byte */

static const char *enclose(Arena *arena, const char *text, char quote, char *(*put)(char *out, char c)) {
        char *quoted = arena_alloc(arena, strlen(text) * ESCAPE_MAX + sizeof("''")), *out = quoted;

        *out++ = quote;
        for (; *text; text++)
                out = put(out, *text);
        *out = quote;
        return quoted;
}

static char *put_for_shell(char *out, char c) {
        return stpcpy(out, c == '\'' ? "'\\''" : (char[]){ c, '\0' });
}

static char *put_for_environment_file(char *out, char c) {
        if (strchr("\"\\`$", c))
                *out++ = '\\';
        *out = c;
        return out + 1;
}

static char *put_for_prometheus(char *out, char c) {
        if (c == '\n')
                return stpcpy(out, "\\n");
        if (c == '"' || c == '\\')
                *out++ = '\\';
        *out = (char) (ascii_is_control(c) ? '?' : c);
        return out + 1;
}

/* A question mark could begin a trigraph. */
static char *put_for_c(char *out, char c) {
        if (ascii_is_control(c) || (unsigned char) c >= 0x80 || strchr("\"\\?", c))
                return out + sprintf(out, "\\%03o", (unsigned char) c);
        *out = c;
        return out + 1;
}

const char *quote_for_shell(Arena *arena, const char *text) {
        return enclose(arena, text, '\'', put_for_shell);
}

const char *quote_for_environment_file(Arena *arena, const char *text) {
        return enclose(arena, text, '"', put_for_environment_file);
}

/* One byte that is not UTF-8 would make the collector drop the whole file. */
const char *quote_for_prometheus(Arena *arena, const char *text) {
        _cleanup_json_ json_t *valid = json_text(text);

        return enclose(arena, json_string_value(valid), '"', put_for_prometheus);
}

const char *quote_for_c(Arena *arena, const char *text) {
        return text ? enclose(arena, text, '"', put_for_c) : "0";
}
