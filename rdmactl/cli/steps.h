/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/json.h"

/* The "steps" and "warnings" of a plan or of a job's outcome. */
void print_steps(Arena *arena, const json_t *result);
