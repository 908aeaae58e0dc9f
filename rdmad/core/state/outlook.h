/* SPDX-License-Identifier: MIT */
#pragma once

/* Whether /etc differs from the files in force, and what the next boot will do. It needs no daemon. */

#include "state/store.h"

typedef struct Outlook {
        bool differs;
        Slot next_boot;      /* SLOT_ETC, SLOT_LAST_GOOD or SLOT_NONE */
        const char *why_not; /* if that is not /etc */
} Outlook;

/* Fails if no daemon has run in this boot, or the caller cannot read /etc. */
int outlook_load(const Host *host, const DaemonState *daemon_state, Arena *arena, Outlook *ret);
