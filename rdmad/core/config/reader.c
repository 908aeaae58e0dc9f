/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "config/reader.h"

/* A message quotes the file, and goes to terminals, the journal and D-Bus. */
static void make_printable(char *s) {
        while (*s) {
                size_t length = utf8_printable_length(s);

                if (length == 0)
                        *s++ = '?';
                s += length;
        }
}

/* Names a look-alike character in a quoted value, which the user could not see. */
static const char *find_lookalike(const char *s) {
        const char *name = NULL;

        for (; *s && !name; s++)
                name = utf8_name_lookalike(s);
        return name;
}

bool reader_fail_at(Reader *reader, Location at, const char *format, ...) {
        Error cause;

        if (TAKE(reader->failed, true) || !reader->error)
                return false;

        error_format(&cause, 0, "%s", ARENA_FORMAT(reader->arena, format));

        const char *lookalike = find_lookalike(cause.message);
        if (lookalike)
                error_format(&cause, 0, "%s (it contains %s)", cause.message, lookalike);
        if (reader->node)
                error_format(&cause, 0, "on node \"%s\", %s", reader->node, cause.message);

        error_format(reader->error, 0, "%s:%u: %s", at.file, at.line, cause.message);
        make_printable(reader->error->message);
        return false;
}

ShortText excerpt(const char *s, size_t n) {
        ShortText t;
        size_t room = sizeof(t.text) - sizeof("...");

        n = strnlen(s, MIN(n, room + 1));
        snprintf(t.text, sizeof(t.text), "%.*s%s", (int) MIN(n, room), s, n > room ? "..." : "");
        return t;
}

static const char *value_describe(Arena *arena, const Value *value) {
        switch (value->type) {
        case VALUE_GROUP:
                return "a group";
        case VALUE_LIST:
                return value->n > 0 ? "a list" : "an empty list";
        case VALUE_STRING:
                return arena_printf(arena, "\"%s\"", EXCERPT(value->string));
        case VALUE_INTEGER:
                return arena_printf(arena, "%d", value->integer);
        default:
                return value->boolean ? "true" : "false";
        }
}

bool reader_fail_expected(Reader *reader, const Value *value, const char *format, ...) {
        if (reader->failed)
                return false;

        const char *expected = ARENA_FORMAT(reader->arena, format);

        return reader_fail(reader, value, "%s\"%s\" must be %s, not %s",
                           value->is_entry ? "each entry of " : "", EXCERPT(value->key), expected,
                           value_describe(reader->arena, value));
}

static const char *words_join(Arena *arena, const Words *words) {
        Strings strings = {};

        FOREACH(word, words->words, words->n)
                if (*word)
                        strings_add(arena, &strings, *word);
        return strings_join(arena, &strings, ", ");
}

bool reader_fail_unknown(Reader *reader, Location at, const char *what, Nearest nearest,
                         const Words *choices) {
        const char *hint = "";

        if (reader->failed)
                return false;

        if (choices)
                nearest_offer_words(&nearest, choices);

        if (nearest.word)
                hint = arena_printf(reader->arena, "; did you mean \"%s\"?", nearest.word);
        else if (choices && choices->n > 0)
                hint = arena_printf(reader->arena, "; the choices are %s",
                                    words_join(reader->arena, choices));

        return reader_fail_at(reader, at, "unknown %s \"%s\"%s", what, EXCERPT(nearest.typed), hint);
}

bool reader_fail_duplicate(Reader *reader, const char *what, const char *name, const Value *value,
                           const Value *first) {
        return reader_fail(reader, value, "duplicate %s \"%s\"; the first is at %s:%u", what, EXCERPT(name),
                           first->at.file, first->at.line);
}

bool reader_count_value(Reader *reader, Location at) {
        return ++reader->n_values <= VALUES_MAX ||
               reader_fail_at(reader, at, "the configuration has more values than the limit of %u",
                              VALUES_MAX);
}

bool read_group(Reader *reader, const Value *value, const Words *keys) {
        if (!value)
                return false;
        if (value->type != VALUE_GROUP)
                return reader_fail_expected(reader, value, "a group in { }");

        VALUE_FOREACH(member, value) {
                if (!keys || FIND(word, keys->words, keys->n, streq(*word, member->key)))
                        continue;
                if (!reader->lenient)
                        return reader_fail_unknown(reader, member->at, "key",
                                                   (Nearest){ .typed = member->key }, keys);
                strings_add(reader->lenient->arena, &reader->lenient->skipped_keys,
                            arena_strdup(reader->lenient->arena, member->key));
        }
        return true;
}

bool read_list(Reader *reader, const Value *value, size_t max) {
        if (!value)
                return false;
        if (value->type != VALUE_LIST)
                return reader_fail_expected(reader, value, "a list in %s",
                                            value->type == VALUE_GROUP ? "( )" : "[ ] or ( )");
        if (value->n > max)
                return reader_fail(reader, value, "\"%s\" has %zu entries; the limit is %zu", value->key,
                                   value->n, max);
        return true;
}

const Value *read_required(Reader *reader, const Value *group, const char *key) {
        const Value *member = value_member(group, key);

        if (!member)
                reader_fail(reader, group, "%s\"%s\" lacks \"%s\"", group->is_entry ? "this entry of " : "",
                            group->key, key);
        return member;
}

bool read_boolean(Reader *reader, const Value *value, bool fallback) {
        if (value && value->type == VALUE_BOOLEAN)
                return value->boolean;

        if (value)
                reader_fail_expected(reader, value, "true or false, without quotes");
        return fallback;
}

int32_t read_integer(Reader *reader, const Value *value, int32_t min, int32_t max, int32_t fallback) {
        if (!value)
                return fallback;
        if (value->type == VALUE_INTEGER && value->integer >= min && value->integer <= max)
                return value->integer;

        bool quoted = value->type == VALUE_STRING && consists_of(value->string, DIGITS);
        reader_fail_expected(reader, value, "a number from %d to %d%s", min, max,
                             quoted ? ", without quotes" : "");
        return fallback;
}

const char *read_string(Reader *reader, const Value *value) {
        if (value && value->type == VALUE_STRING)
                return value->string;

        if (value)
                reader_fail_expected(reader, value, "a string in quotes");
        return NULL;
}

int read_word(Reader *reader, const Value *value, const Words *words, int fallback) {
        const char *word = read_string(reader, value);
        int found = word_find(words, word);

        if (word && found < 0)
                reader_fail_unknown(reader, value->at, value->key, (Nearest){ .typed = word }, words);
        return found < 0 ? fallback : found;
}

uint64_t read_size(Reader *reader, const Value *value) {
        uint64_t size = 0;

        if (value && (value->type != VALUE_STRING || parse_size(value->string, &size) < 0 || size == 0))
                reader_fail_expected(reader, value, "a size in quotes, such as \"2M\" or \"16G\"");
        return size;
}

bool name_is_valid(const char *s, size_t max) {
        size_t n = 0;

        while (ascii_is_alphanumeric(s[n]) || (n > 0 && (s[n] == '.' || s[n] == '_' || s[n] == '-')))
                n++;
        return s[n] == '\0' && n > 0 && n <= max;
}

const char *read_name(Reader *reader, const Value *value) {
        const char *name = read_string(reader, value);

        if (!name || name_is_valid(name, NAME_LENGTH_MAX))
                return arena_strdup(reader->arena, name);

        reader_fail_expected(reader, value, "a name of up to %u characters (" NAME_RULE ")",
                             NAME_LENGTH_MAX);
        return NULL;
}
