/* SPDX-License-Identifier: MIT */
#pragma once

/* Whether hardware makes one RDMA device of a bond. If not, the driver says nothing, and TCP works. */

#include "model/attachment.h"

/* What rules out a LAG under this network; NULL if nothing known does, or it has no RDMA card. */
const char *lag_find_obstacle(const Attachment *at, const Host *host, Arena *arena);

/* How many hardware devices the members have between them. One means that the LAG stands. */
size_t lag_count_devices(const Attachment *at, const Host *host);

/* Whether a member has joined so lately that the driver may still make the LAG. */
bool lag_is_awaited(const Attachment *at, const Host *host);

bool same_card(const char *pci_a, const char *pci_b);
