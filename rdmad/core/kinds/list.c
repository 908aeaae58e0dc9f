/* SPDX-License-Identifier: MIT */

#include "plan/kind.h"

#define KIND_ADDRESS(name) &name##_kind,

const Kind *const kinds[] = { KINDS(KIND_ADDRESS) };
const size_t n_kinds = ELEMENTSOF(kinds);
