/* SPDX-License-Identifier: MIT */
#pragma once

/* Priority flow control and the DSCP map, over dcbnl. */

#include "model/host.h"

void dcb_observe(Host *host);

int dcb_set_pfc(const Link *link, uint8_t priorities, Error *error);
int dcb_add_dscp(const Link *link, const DscpEntry *entry, Error *error);
int dcb_delete_dscp(const Link *link, const DscpEntry *entry, Error *error);
