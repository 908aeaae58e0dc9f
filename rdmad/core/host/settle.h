/* SPDX-License-Identifier: MIT */
#pragma once

/* What is known to follow a change, and is waited for: udev's new name for a link or an RDMA device, and the
 * one RDMA device that a driver makes of a bond. Either may never come. So the Host's awaits_* have the
 * time, by now(), at which the wait ends, and -1 once it has. */

#include "model/host.h"

/* `previous` is the daemon's last observation. If it has none, its host file stands in. */
void settle_observe(Host *host, const Host *previous);
