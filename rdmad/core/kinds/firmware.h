/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/step.h"

/* The addresses of the physical functions that an entry of `firmware` matches. One that it names is there
 * even if the Host lacks it, so that its knobs show as waiting. */
Strings firmware_match(const Wants *w, const FirmwareSpec *firmware);
