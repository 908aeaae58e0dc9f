/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/clock.h"
#include "manager.h"

/* The first change is told at once. Those that follow within this time are told as one. */
#define COALESCE_TIME (50 * USEC_PER_MSEC)

int publish_init(Manager *m, Error *error);

/* Makes the engine's latest observation known, where it differs from the last: on the bus, under /run and
 * to systemd. */
void publish(Manager *m);

/* Logs the states that have changed. It is for a settled engine, so that those on the way stay out of the
 * journal. */
void publish_log(Manager *m);

/* The same for what has been learned of the peers since. */
void publish_peers(Manager *m);

/* For a change in the Notes that no observation follows. */
void publish_daemon_state(Manager *m);

void publish_next_generation(Manager *m);
