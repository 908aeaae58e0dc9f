/* SPDX-License-Identifier: MIT */
#pragma once

/* /run/rdmad/events: a stream socket that anyone may connect to, and nobody can write to. It sends the
 * generation as a line of decimal digits, at once and after every change. A listener that does not read
 * misses lines, so a line means no more than "look at the table". */

#include <systemd/sd-event.h>

#include "base/paths.h"
#include "table/table-file.h"

#define EVENTS_SOCKET RUN_DIRECTORY "/" EVENTS_NAME

typedef struct Events Events;

int events_new(sd_event *event, Events **ret);
void events_free(Events *events);
DEFINE_CLEANUP(Events *, events_free)

void events_announce(Events *events, uint64_t generation);
