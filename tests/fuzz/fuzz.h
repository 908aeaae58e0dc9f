/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdlib.h>

#include "base/macro.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), no flag turns it off. */
#define require(condition) ((condition) ? (void) 0 : abort())
