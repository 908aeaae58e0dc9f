/* SPDX-License-Identifier: MIT */
#pragma once

/* RoCE's congestion control, where the driver has files for it. Link.values gain "cnp_dscp", and for each
 * priority "ecn_np.N" and "ecn_rp.N": whether the card sends congestion notifications, and whether it heeds
 * them. */

#include "base/error.h"
#include "model/host.h"

/* Only root can read debugfs, so others get what is there from `earlier`, which may be NULL. */
void congestion_observe(Host *host, const Host *earlier);
int congestion_set(const Link *link, const char *name, const char *value, Error *error);
