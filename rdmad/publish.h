/* SPDX-License-Identifier: MIT */
#pragma once

#include "manager.h"

int publish_init(Manager *m, Error *error);

/* Makes the engine's latest observation known, where it differs from the last: on the bus, under /run and
 * to systemd. */
void publish(Manager *m);

/* Logs the states that have changed. It is for a settled engine, so that those on the way stay out of the
 * journal. */
void publish_log(Manager *m);
