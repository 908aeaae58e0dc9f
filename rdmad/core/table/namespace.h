/* SPDX-License-Identifier: MIT */
#pragma once

/* librdmad is built from this too, so it needs libc alone. */

#include "table/table-file.h"

/* The network namespace of the calling thread. */
NamespaceId namespace_identify(void);

/* False also if it cannot be told. */
bool namespace_equal(const NamespaceId *a, const NamespaceId *b);
