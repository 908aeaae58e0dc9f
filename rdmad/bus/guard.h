/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a client that calls and does not read from stopping the service.
 *
 * dbus-daemon counts a reply against its sender until the receiver has taken it. At 127 MiB or 64
 * descriptors it stops reading from the sender, whose other clients then get nothing, and whose own queue
 * grows. So the guard asks the bus how much is lying there, and refuses those for whom it lies. dbus-broker
 * disconnects such a client by itself. */

#include <systemd/sd-bus.h>

#include "base/macro.h"

typedef struct Backlog {
        uint32_t messages, bytes, descriptors;
} Backlog;

typedef struct BusGuard {
        sd_bus *bus; /* its own: on the service's, an answer would queue behind the flood */
        bool unsupported;
        unsigned calls;  /* since the backlog was read */
        Backlog backlog; /* what the service has sent and nobody has taken */
} BusGuard;

int guard_attach(BusGuard *guard, sd_bus *service);
void guard_done(BusGuard *guard);
