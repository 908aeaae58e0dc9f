/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/counters.h"

Counters counters_observe(const Host *host, Arena *arena);
