/* SPDX-License-Identifier: MIT */
#pragma once

/* librdmad is built from this too, so it needs libc alone. */

#include "table/table-file.h"

/* The network namespace of the calling thread. */
NamespaceId namespace_identify(void);

/* Also false if the two cannot be compared. */
bool namespace_equal(const NamespaceId *a, const NamespaceId *b);
