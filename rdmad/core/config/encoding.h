/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/reader.h"
#include "config/sources.h"

/* A source's text however it was saved: without a byte-order mark or NULs, UTF-16 turned into UTF-8, and
 * each line ended by "\n", the last one too. The caller frees it. NULL if the source is not text. */
char *source_decode(Reader *reader, const Source *source);
