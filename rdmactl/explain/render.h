/* SPDX-License-Identifier: MIT */
#pragma once

/* Explanations as text and as JSON. */

#include "rdmactl/explain/judge.h"

json_t *explanation_to_json(const Explanation *explanation);
json_t *sighting_to_json(const Sighting *sighting);

void explanation_print(const Explanation *explanation, const char *heading, Arena *arena);
void echoes_print(const Sighting *echoes, size_t n, Arena *arena);
