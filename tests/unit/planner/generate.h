/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/alloc.h"
#include "tests/unit/planner/dice.h"

/* A valid file for one node, which asks nothing that the simulated hardware lacks. Names, ports and
 * addresses come from small sets, so that any two files have much to do with each other. */
const char *generate_configuration(Dice *dice, Arena *arena);
