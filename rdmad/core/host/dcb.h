/* SPDX-License-Identifier: MIT */
#pragma once

/* Priority flow control, the DSCP map and ETS, over dcbnl. Link.values gain "dcbx", "cable", "ets", and the
 * numbers of classes: "ets_cap" in all, and "pfc_cap" with PFC. */

#include "model/ets.h"
#include "model/host.h"

void dcb_observe(Host *host);

int dcb_set_pfc(const Link *link, uint8_t priorities, Error *error);
int dcb_set_cable(const Link *link, uint16_t metres, Error *error);
int dcb_set_owner(const Link *link, bool host, Error *error);
int dcb_set_ets(const Link *link, const Ets *ets, Error *error);
/* `replaces` is HABIT_REPLACES_DSCP. Such a driver stops trusting DSCP when its last entry goes. */
int dcb_set_dscp(const Link *link, uint32_t dscp, unsigned priorities, bool replaces, Error *error);
