/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/text.h"

/* Folds names at their last number into the file's ranges: "gpu[001-003,007],login". */
const char *names_fold(Arena *arena, const Strings *names);
