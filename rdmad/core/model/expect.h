/* SPDX-License-Identifier: MIT */
#pragma once

/* A network's `expect`, which is checked and never set. */

#include "model/attachment.h"

/* One sentence for each expectation that is missed, or cannot be checked. A link without carrier has none.
 */
Strings expect_list_link_misses(const Attachment *at, const Host *host, Arena *arena);
const char *expect_find_firmware_miss(const Attachment *at, Arena *arena);
