/* SPDX-License-Identifier: MIT */
#pragma once

/* All that lasts as long as one daemon has one configuration. */

#include <systemd/sd-event.h>

#include "base/error.h"

typedef struct Session Session;

/* `ended` is called once at most, from deep inside the session, which it therefore must not free. */
int session_new(sd_event *event, void (*ended)(const char *why, void *userdata), void *userdata,
                Session **ret, Error *error);
void session_free(Session *session);
DEFINE_CLEANUP(Session *, session_free)
