/* SPDX-License-Identifier: MIT */
#pragma once

/* ifupdown has no daemon to ask. Its links are those that it has brought up or will at boot. */

#include "model/host.h"

void ifupdown_observe(Host *host);
