/* SPDX-License-Identifier: MIT */
#pragma once

#include "manager.h"

int publish_init(Manager *m, Error *error);

/* Makes the engine's latest observation known, where it differs from the last: on the bus, under /run, to
 * systemd and in the journal. */
void publish(Manager *m);
