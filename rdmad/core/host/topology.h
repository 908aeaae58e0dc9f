/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/host.h"

Topology topology_observe(Arena *arena);

/* The "pcie_speed" and "pcie_width" in the values of each physical function. */
void pcie_links_observe(Host *host);

/* The CPUs and GPUs that are near each device. `previous` may be NULL. */
void affinity_observe(Host *host, const Host *previous);
