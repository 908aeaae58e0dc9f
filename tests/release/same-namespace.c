/* SPDX-License-Identifier: MIT */

/* librdmad gives paths only in the network namespace that wrote the table, and that one is long gone. */

#include "table/namespace.h"

NamespaceId namespace_identify(void) {
        return (NamespaceId){};
}

bool namespace_equal(const NamespaceId *a, const NamespaceId *b) {
        return true;
}
