/* SPDX-License-Identifier: MIT */
#pragma once

/* One-shot timers on sd-event. */

#include <systemd/sd-event.h>

#include "base/clock.h"

/* It starts disarmed. */
int timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata, sd_event_source **ret);

void timer_arm(sd_event_source *timer, uint64_t when);
/* Unless it is armed for earlier. */
void timer_advance(sd_event_source *timer, uint64_t when);
void timer_disarm(sd_event_source *timer);
