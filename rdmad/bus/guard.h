/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a client that calls and does not read from stopping the service. dbus-daemon counts a reply against
 * its sender until it is read, and at 127 MiB or 64 descriptors stops reading from the sender. So the guard
 * reads the backlog from the bus, and refuses clients that have unread replies. dbus-broker disconnects such
 * a client by itself. */

#include <systemd/sd-bus.h>

#include "base/macro.h"

typedef struct Backlog {
        uint32_t messages, bytes, descriptors;
} Backlog;

typedef struct BusGuard {
        sd_bus *bus; /* a second connection, as the service's would queue behind the flood */
        bool unsupported;
        unsigned calls;  /* since the backlog was read */
        Backlog backlog; /* what the service has sent and nobody has taken */
} BusGuard;

int guard_attach(BusGuard *guard, sd_bus *service);
void guard_done(BusGuard *guard);
