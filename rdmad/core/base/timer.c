/* SPDX-License-Identifier: MIT */

#include "base/timer.h"
#include "base/macro.h"

int timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata, sd_event_source **ret) {
        return sd_event_add_time(event, ret, CLOCK_MONOTONIC, USEC_INFINITY, 1, handler, userdata);
}

void timer_arm(sd_event_source *timer, uint64_t when) {
        (void) sd_event_source_set_time(timer, when);
        (void) sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void timer_advance(sd_event_source *timer, uint64_t when) {
        uint64_t armed = USEC_INFINITY;

        if (sd_event_source_get_enabled(timer, NULL) > 0)
                (void) sd_event_source_get_time(timer, &armed);
        timer_arm(timer, MIN(when, armed));
}

void timer_disarm(sd_event_source *timer) {
        (void) sd_event_source_set_enabled(timer, SD_EVENT_OFF);
}
