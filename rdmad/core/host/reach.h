/* SPDX-License-Identifier: MIT */
#pragma once

/* Asks the kernel where packets for peers would go, for this node's address on each network. */

#include "model/host.h"

/* Needs the links and the routes. */
void reach_observe(Host *host, const Spec *spec);
