/* SPDX-License-Identifier: MIT */
#pragma once

/* What a shell can offer for the last of `words`, which follow "rdmactl" on its line. The first line of the
 * answer says which it is:
 *
 *      words                  each further line is one, perhaps with a tab and its help
 *      files, pids, units     the shell knows those
 *      command                the next line has the index of the word at which another command starts */

#include "base/alloc.h"

void completion_print(Arena *arena, char *const words[], size_t n_words);
