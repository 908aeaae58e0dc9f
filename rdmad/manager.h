/* SPDX-License-Identifier: MIT */
#pragma once

/* Joins the parts of the daemon. */

#include "bus/bus.h"

typedef struct Manager {
        sd_event *event;
        BusGuard guard;
        Applier applier;
        Publisher publisher;
} Manager;

/* Gets on the bus, chooses the configuration, and observes the node. Call manager_done() even if it fails.
 */
int manager_start(Manager *m, Error *error);
void manager_done(Manager *m);
