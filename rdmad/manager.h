/* SPDX-License-Identifier: MIT */
#pragma once

#include "bus/bus.h"

typedef struct Manager {
        sd_event *event;
        BusGuard guard;
        Applier applier;
        Publisher publisher;
} Manager;

/* Takes the bus name and starts the engine. Call manager_done() even if it fails. */
int manager_start(Manager *m, Error *error);
void manager_done(Manager *m);
