/* SPDX-License-Identifier: MIT */
#pragma once

/* One-shot timers on sd-event. */

#include <systemd/sd-event.h>

#include "base/clock.h"

/* The timer starts disarmed. */
int timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata, sd_event_source **ret);

void timer_arm(sd_event_source *timer, uint64_t when);
/* Arms the timer, unless it is armed for an earlier time. */
void timer_advance(sd_event_source *timer, uint64_t when);
void timer_disarm(sd_event_source *timer);
