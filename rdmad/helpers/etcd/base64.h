/* SPDX-License-Identifier: MIT */
#pragma once

/* The gateway's encoding of keys and values. */

#include "model/json.h"

json_t *base64_encode(const char *text);

/* NULL unless `encoded` is base64 for a text that is not empty and has no NUL. The caller frees it. */
char *base64_decode(const char *encoded, size_t length);
