/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/host.h"

/* Adds each port's MTU and GIDs, or sets Device.no_verbs. Needs the links and the ports. No context stays
 * open, since an open one would hang the removal of its device. */
void verbs_observe(Host *host);
