/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/json.h"
#include "model/spec.h"

/* What this node gets, under the configuration's own keys. A list is always a list, and what the file does
 * not give is null. */
json_t *spec_to_json(const Spec *spec);
