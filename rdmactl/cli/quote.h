/* SPDX-License-Identifier: MIT */
#pragma once

/* Quoting, so that a user's text stays text in a generated file. */

#include "base/text.h"

const char *quote_for_shell(Arena *arena, const char *text);
const char *quote_for_environment_file(Arena *arena, const char *text); /* systemd's */
const char *quote_for_prometheus(Arena *arena, const char *text);       /* a label's value */
const char *quote_for_c(Arena *arena, const char *text);                /* NULL gives a null pointer */
