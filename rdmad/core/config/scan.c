/* SPDX-License-Identifier: MIT */

#include "config/scan.h"
#include "base/ascii.h"
#include "base/utf8.h"

#define DEPTH_MAX 16U

/* What may come next. */
typedef enum Expect {
        EXPECT_KEY, /* or the end of the group */
        EXPECT_EQUALS,
        EXPECT_VALUE,
        EXPECT_SEMICOLON, /* which is optional */
        EXPECT_ENTRY,     /* or the end of the list */
        EXPECT_COMMA,     /* or the end of the list */
} Expect;

typedef struct Key {
        const char *text;
        size_t length;
        uint32_t line;
} Key;

/* An open bracket. The file itself is a group that the end of the text closes. */
typedef struct Frame {
        char opener, closer;
        uint32_t line;
        Expect expect;
        size_t n;
        Key keys[GROUP_MEMBERS_MAX];
} Frame;

typedef struct Scanner {
        Reader *reader;
        Location at;
        char *p;
        char *previous_end; /* of the token before this one */
        char *comma;        /* the last one in a list */
        Frame *frame;
        Frame frames[DEPTH_MAX + 1];
} Scanner;

#define scan_fail(s, ...) reader_fail_at((s)->reader, (s)->at, __VA_ARGS__)

static size_t word_length(const char *p) {
        size_t n = 0;

        while (ascii_is_alphanumeric(p[n]) || p[n] == '_' || p[n] == '-' || p[n] == '.' || p[n] == '+')
                n++;
        return n;
}

static bool word_is(const char *p, size_t length, const char *word) {
        return length == strlen(word) && strncasecmp(p, word, length) == 0;
}

static bool word_is_boolean(const char *p, size_t length) {
        return word_is(p, length, "true") || word_is(p, length, "false");
}

static bool fail_unexpected(Scanner *s, const char *expected) {
        const char *lookalike = utf8_name_lookalike(s->p);

        if (lookalike)
                return scan_fail(s, "%s, as word processors write; retype it as plain text", lookalike);
        if (*s->p == '\'')
                return scan_fail(s, "strings take double quotes, not single ones");
        if (startswith(s->p, "@include"))
                return scan_fail(s, "@include is not supported; put the file in conf.d instead");
        if (*s->p == '\0')
                return scan_fail(s, "expected %s, but the file ends", expected);

        size_t length = word_length(s->p) ?: utf8_printable_length(s->p);
        if (length == 0)
                return scan_fail(s, "expected %s, not the byte 0x%02x; is the file UTF-8 text?", expected,
                                 (uint8_t) *s->p);

        return scan_fail(s, "expected %s, not '%s'", expected, excerpt(s->p, length).text);
}

/* The end of the comment that starts here, `p` if none does, or NULL if it never ends. */
static char *comment_end(char *p) {
        if (p[0] == '#' || (p[0] == '/' && p[1] == '/'))
                return p + strcspn(p, "\n");
        if (p[0] != '/' || p[1] != '*')
                return p;

        p = strstr(p + 2, "*/");
        return p ? p + 2 : NULL;
}

/* Moves on to the next token, and leaves only spaces and newlines behind. */
static bool skip_blanks(Scanner *s) {
        for (;;) {
                bool blank = *s->p == ' ' || *s->p == '\t' || *s->p == '\n' || *s->p == '\f';
                char *end = blank ? s->p + 1 : comment_end(s->p);

                if (!end)
                        return scan_fail(s, "this comment is never closed with */");
                if (end == s->p)
                        return true;

                for (; s->p < end; s->p++)
                        if (*s->p != '\n')
                                *s->p = ' ';
                        else if (s->p[1] != '\0')
                                s->at.line++;
        }
}

static bool scan_escape(Scanner *s) {
        const char *p = s->p + 1;

        if (*p == 'x' && strspn(p + 1, HEX_DIGITS) >= 2) {
                if (startswith(p, "x00"))
                        return scan_fail(s, "a string cannot contain \\x00");
        } else if (!strchr("\\\"nrtf", *p))
                return scan_fail(s, "unknown escape in a string; write a backslash as \\\\");

        s->p++;
        return true;
}

static bool scan_string(Scanner *s) {
        const char *start = s->p++;

        for (; *s->p != '"'; s->p++) {
                if (*s->p == '\n')
                        return scan_fail(s, "the string %s is not closed on its line",
                                         excerpt(start, (size_t) (s->p - start)).text);
                if (*s->p == '\\' && !scan_escape(s))
                        return false;
        }

        s->p++;
        return true;
}

static bool scan_number(Scanner *s, size_t length) {
        char *digits = s->p + (*s->p == '-' || *s->p == '+'), *end = s->p + length;
        bool hexadecimal = s->p[0] == '0' && ascii_lower(s->p[1]) == 'x';

        if (hexadecimal)
                digits += 2;

        char *suffix = digits + strspn(digits, hexadecimal ? HEX_DIGITS : DIGITS);
        size_t n_suffix = MIN(strspn(suffix, "L"), 2U);

        if (suffix == digits || suffix + n_suffix != end)
                return scan_fail(s, "%s is not a whole number, true or false; a string needs double quotes",
                                 excerpt(s->p, strcspn(s->p, " \t\n;,)]}")).text);
        if (!hexadecimal && digits[0] == '0' && suffix > digits + 1)
                return scan_fail(
                        s,
                        "%s has a leading zero, which could mean octal; drop it, or use double quotes for a string",
                        excerpt(s->p, length).text);
        if (strtoull(digits, NULL, hexadecimal ? 16 : 10) > INT32_MAX)
                return scan_fail(
                        s, "the number %s is too large; write sizes and GUIDs as strings, in double quotes",
                        excerpt(s->p, length).text);

        /* Blanks out the suffix: the number fits 32 bits, and libconfig refuses to mix widths in an
         * array. */
        memset(suffix, ' ', n_suffix);
        s->p = end;
        return true;
}

static bool scan_open(Scanner *s) {
        char opener = *s->p++;

        if (s->frame->opener == '[')
                return scan_fail(s, "[ ] can hold only strings and numbers; write this list in ( )");
        if (s->frame == &s->frames[DEPTH_MAX])
                return scan_fail(s, "brackets are nested more than %u deep", DEPTH_MAX);

        Frame *frame = ++s->frame;
        frame->opener = opener;
        frame->closer = (char) (opener == '{' ? '}' : opener == '[' ? ']' : ')');
        frame->expect = opener == '{' ? EXPECT_KEY : EXPECT_ENTRY;
        frame->line = s->at.line;
        frame->n = 0;
        return true;
}

static bool scan_value(Scanner *s, Expect then) {
        size_t length = word_length(s->p);

        s->frame->expect = then;
        if (!reader_count_value(s->reader, s->at))
                return false;

        if (*s->p == '"')
                return scan_string(s);
        if (*s->p == '{' || *s->p == '(' || *s->p == '[')
                return scan_open(s);
        if (length == 0)
                return fail_unexpected(s, "a value");
        if (!word_is_boolean(s->p, length))
                return scan_number(s, length);

        s->p += length;
        return true;
}

static bool key_is_valid(const Key *key) {
        return ascii_is_letter(key->text[0]) && !memchr(key->text, '.', key->length) &&
               !memchr(key->text, '+', key->length) && !word_is_boolean(key->text, key->length);
}

static bool scan_key(Scanner *s) {
        Key key = { s->p, word_length(s->p), s->at.line };
        Frame *group = s->frame;

        if (key.length == 0)
                return fail_unexpected(s, "a key");
        if (!key_is_valid(&key))
                return scan_fail(s,
                                 "'%s' cannot be a key: a key is a letter, then letters, digits, '_' or '-'",
                                 excerpt(key.text, key.length).text);
        if (group->n == GROUP_MEMBERS_MAX)
                return scan_fail(s, "this group has more keys than the limit of %u", GROUP_MEMBERS_MAX);

        /* Keys are compared in any case, because those that name networks and knobs are matched so. */
        FOREACH(other, group->keys, group->n)
                if (other->length == key.length && strncasecmp(other->text, key.text, key.length) == 0)
                        return scan_fail(s, "duplicate key \"%s\"; the first is on line %u",
                                         excerpt(key.text, key.length).text, other->line);

        group->keys[group->n++] = key;
        group->expect = EXPECT_EQUALS;
        s->p += key.length;
        return true;
}

static bool scan_entry(Scanner *s) {
        if (++s->frame->n > NODES_MAX)
                return scan_fail(s, "this list has more entries than the limit of %u nodes", NODES_MAX);

        return scan_value(s, EXPECT_COMMA);
}

/* Takes a comma, an equals sign or the like, if it is one of `set`. */
static bool take_punctuation(Scanner *s, const char *set, Expect then) {
        if (*s->p == '\0' || !strchr(set, *s->p))
                return false;

        s->frame->expect = then;
        s->p++;
        return true;
}

/* libconfig puts a string in a list on the line of the token after it, so move that token up to it. */
static void pull_up_punctuation(Scanner *s) {
        char token = *s->p;

        memmove(s->previous_end + 1, s->previous_end, (size_t) (s->p - s->previous_end));
        *s->previous_end = token;
}

static bool scan_comma(Scanner *s) {
        if (*s->p != ',')
                return fail_unexpected(s, s->frame->closer == ']' ? "',' or ']'" : "',' or ')'");

        pull_up_punctuation(s);
        s->comma = s->previous_end;
        s->frame->expect = EXPECT_ENTRY;
        s->p++;
        return true;
}

static bool scan_close(Scanner *s) {
        const Frame *frame = s->frame;

        if (*s->p == '\0')
                return reader_fail_at(s->reader, (Location){ s->at.file, frame->line },
                                      "this '%c' is never closed", frame->opener);
        if (frame == s->frames)
                return scan_fail(s, "this '%c' closes nothing", *s->p);
        if (*s->p != frame->closer)
                return scan_fail(s, "expected '%c' to close the '%c' on line %u, not '%c'", frame->closer,
                                 frame->opener, frame->line, *s->p);

        if (frame->expect == EXPECT_COMMA)
                pull_up_punctuation(s);
        else if (frame->expect == EXPECT_ENTRY && frame->n > 0) {
                /* The bracket takes the place of a trailing comma. */
                *s->comma = *s->p;
                *s->p = ' ';
        }

        s->frame--;
        s->p++;
        return true;
}

static bool frame_is_complete(const Frame *frame) {
        return frame->expect != EXPECT_EQUALS && frame->expect != EXPECT_VALUE;
}

static bool scan_token(Scanner *s) {
        if (frame_is_complete(s->frame) && (*s->p == '\0' || strchr("}])", *s->p)))
                return scan_close(s);
        if (*s->p == '"' && s->previous_end && s->previous_end[-1] == '"')
                return scan_fail(s, "two strings follow each other; is a comma missing?");

        switch (s->frame->expect) {
        case EXPECT_KEY:
                return scan_key(s);
        case EXPECT_EQUALS:
                return take_punctuation(s, "=:", EXPECT_VALUE) || fail_unexpected(s, "'=' after the key");
        case EXPECT_VALUE:
                return scan_value(s, EXPECT_SEMICOLON);
        case EXPECT_SEMICOLON:
                return take_punctuation(s, ";,", EXPECT_KEY) || scan_key(s);
        case EXPECT_ENTRY:
                return scan_entry(s);
        default:
                return scan_comma(s);
        }
}

bool scan_text(Reader *reader, const char *path, char *text) {
        _cleanup_free_ Scanner *s = xcalloc(1, sizeof(Scanner));

        s->reader = reader;
        s->at = (Location){ path, 1 };
        s->p = text;
        s->frame = s->frames;

        while (skip_blanks(s)) {
                if (*s->p == '\0' && s->frame == s->frames && frame_is_complete(s->frame))
                        return true;
                if (!scan_token(s))
                        return false;

                s->previous_end = s->p;
        }
        return false;
}
