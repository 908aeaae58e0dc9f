/* SPDX-License-Identifier: MIT */
#pragma once

/* cmocka, with the headers that it wants first. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                       \
        do {                                                                              \
                const char *_text = (text), *_part = (part);                              \
                if (!_text || !strstr(_text, _part))                                      \
                        fail_msg("\"%s\" lacks \"%s\"", _text ? _text : "(null)", _part); \
        } while (0)

/* cmocka leaves a failed test by longjmp(), which the static analyser cannot see. */
#ifdef __clang_analyzer__
#        include <stdlib.h>
#        undef assert_non_null
#        undef assert_true
#        undef assert_int_equal
#        define assert_non_null(p) ((p) ? (void) 0 : abort())
#        define assert_true(c) ((c) ? (void) 0 : abort())
#        define assert_int_equal(a, b) ((intmax_t) (a) == (intmax_t) (b) ? (void) 0 : abort())
#endif
