/* SPDX-License-Identifier: MIT */
#pragma once

/* Parts of an observation taken from an earlier one, the daemon's. */

#include "model/host.h"

/* Takes the defaults of rdma_cm, which only root can read, unless the device has registered anew. */
void reuse_cm(Host *host, const Host *earlier);

/* In place of verbs_observe(), which loads every provider and opens every device. Returns false and takes
 * nothing unless the ports and links are as they were, and sysfs has each GID in the same slot. */
bool reuse_verbs(Host *host, const Host *earlier);
