/* SPDX-License-Identifier: MIT */
#pragma once

/* Reports that the Host may have changed. The answer is to observe again, so lost events cost nothing. */

#include <systemd/sd-event.h>

#include "model/scope.h"

typedef struct Watch Watch;

int watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, Watch **ret);
void watch_free(Watch *watch);
DEFINE_CLEANUP(Watch *, watch_free)

/* Ignores events that concern neither the scope nor the Host, which must last until the next call. With no
 * Host, every event counts. */
void watch_focus(Watch *watch, const Scope *scope, const Host *host);

/* Whether an event has counted since the last call, those that are still unread included. */
bool watch_take_news(Watch *watch);
