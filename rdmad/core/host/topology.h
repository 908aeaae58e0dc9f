/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/topology.h"

Topology topology_observe(Arena *arena);
