/* SPDX-License-Identifier: MIT */
#pragma once

#include <uchar.h>

#include "base/macro.h"

/* The length of the character at `s`, or 0 if the bytes are not UTF-8. */
size_t utf8_decode(const char *s, char32_t *ret);

/* The length of the character at `s`, or 0 if it is a control character or not UTF-8. */
size_t utf8_printable_length(const char *s);
bool utf8_is_printable(const char *s);

/* Names a character that word processors and web pages put in place of a plain one; else NULL. */
const char *utf8_name_lookalike(const char *s);
