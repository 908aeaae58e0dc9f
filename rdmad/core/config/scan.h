/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/reader.h"

/* Makes a text from source_decode() safe to hand to libconfig, in place and with every token still on its
 * line, or fails with the cause.
 *
 * libconfig drops the rest of a file after an unclosed comment or string, joins strings that lack a comma,
 * wraps large numbers around, exits if @include names a directory, takes quadratic time over a large group,
 * and has only "syntax error" to say about the rest. Its versions differ over trailing commas, leading zeros
 * and escapes. What passes this scan means the same to all of them. */
bool scan_text(Reader *reader, const char *path, char *text);
