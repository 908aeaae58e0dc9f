/* SPDX-License-Identifier: MIT */
#pragma once

/* What an apply of a file would do, for plan and apply --dry-run. */

#include "rdmactl/cli/view.h"

int preview_load(View *view, const Args *args, const char *path, Error *error);

/* Returns an object with "steps" and "warnings". */
json_t *preview_to_json(const Plan *plan);
