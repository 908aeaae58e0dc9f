/* SPDX-License-Identifier: MIT */
#pragma once

/* Typed access to values, with errors that read "FILE:LINE: cause".
 *
 * A Reader keeps its first error, as a FILE does, and ignores the later ones, which may only follow from it.
 * So code can read one key after another and look at `failed` once, before it relies on them. Each read_*()
 * takes NULL for a key that is not there; then, and for a bad value, it gives its fallback, NULL or false.
 */

#include "base/error.h"
#include "base/nearest.h"
#include "config/value.h"
#include "model/spec.h"

#define NAME_LENGTH_MAX 63U
#define LIST_ENTRIES_MAX 256U /* for lists with no limit of their own */

typedef struct Reader {
        Arena *arena; /* for what is read */
        Error *error;
        bool failed;
        const char *node; /* named in errors, while it is one node's settings that are checked */
        size_t n_values;
        Spec *lenient; /* if not NULL, unknown keys go into its skipped_keys, and are no error */
} Reader;

#define WORDS(...)                                             \
        (&(const Words){ (const char *const[]){ __VA_ARGS__ }, \
                         ELEMENTSOF(((const char *[]){ __VA_ARGS__ })) })

/* All of these return false. */
bool reader_fail_at(Reader *reader, Location at, const char *format, ...) _printf_(3, 4);
#define reader_fail(reader, value, ...) reader_fail_at((reader), (value)->at, __VA_ARGS__)
/* '"KEY" must be WHAT, not VALUE' */
bool reader_fail_expected(Reader *reader, const Value *value, const char *format, ...) _printf_(3, 4);
/* 'unknown WHAT "TYPED"; did you mean ...?'. `choices` may be NULL, else they are listed if none is near. */
bool reader_fail_unknown(Reader *reader, Location at, const char *what, Nearest nearest,
                         const Words *choices);
/* 'duplicate WHAT "NAME"; the first is at FILE:LINE' */
bool reader_fail_duplicate(Reader *reader, const char *what, const char *name, const Value *value,
                           const Value *first);

/* Counts a value towards VALUES_MAX. */
bool reader_count_value(Reader *reader, Location at);

/* As much of a text as a message has room for. It lives to the end of the enclosing expression. */
ShortText excerpt(const char *s, size_t n);
#define EXCERPT(s) (excerpt((s), SIZE_MAX).text)

/* `keys` are the only ones allowed; NULL allows any. */
bool read_group(Reader *reader, const Value *value, const Words *keys);
bool read_list(Reader *reader, const Value *value, size_t max);
const Value *read_required(Reader *reader, const Value *group, const char *key);

bool read_boolean(Reader *reader, const Value *value, bool fallback);
int32_t read_integer(Reader *reader, const Value *value, int32_t min, int32_t max, int32_t fallback);
int read_word(Reader *reader, const Value *value, const Words *words, int fallback);
uint64_t read_size(Reader *reader, const Value *value); /* 0 is the fallback */

/* read_string() returns the value's own string, and read_name() a copy in the reader's arena. */
const char *read_string(Reader *reader, const Value *value);
const char *read_name(Reader *reader, const Value *value);

#define NAME_RULE "a letter or digit, then letters, digits, '.', '_' or '-'"
bool name_is_valid(const char *s, size_t max);
