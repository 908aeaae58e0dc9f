/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/json.h"
#include "model/spec.h"

/* This node's settings under the file's own keys. What the file does not give is null or []. */
json_t *spec_to_json(const Spec *spec);
