/* SPDX-License-Identifier: MIT */
#pragma once

/* Tells when the Host may have changed. It says no more than that, since the answer is to observe again; so
 * events that were lost cost nothing. */

#include <systemd/sd-event.h>

#include "base/macro.h"

typedef struct Watch Watch;

int watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, Watch **ret);
void watch_free(Watch *watch);
DEFINE_CLEANUP(Watch *, watch_free)
