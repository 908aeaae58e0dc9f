/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/text.h"

/* Names as ranges, in the file's own notation: "gpu[001-003,007],login". Each is folded at its last number.
 */
const char *names_fold(Arena *arena, const Strings *names);
