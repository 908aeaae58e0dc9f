/* SPDX-License-Identifier: MIT */
#pragma once

/* A driver's settings, over ethtool's netlink. Each is one of Link.values, and is absent where the driver or
 * the kernel lacks it. */

#include "base/error.h"
#include "model/host.h"

/* "pause" is "off", or a list such as "autoneg,rx,tx". */
void ethtool_observe_pause(Host *host);
int ethtool_set_pause(const Link *link, const char *value, Error *error);

/* How often the PHY has lost its link, or -1. */
int64_t ethtool_count_link_downs(const Link *link);
