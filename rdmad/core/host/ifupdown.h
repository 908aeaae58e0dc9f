/* SPDX-License-Identifier: MIT */
#pragma once

/* ifupdown has no daemon to ask. Its links are those that it has brought up, and those that it will at the
 * next boot. */

#include "model/host.h"

void ifupdown_observe(Host *host);
