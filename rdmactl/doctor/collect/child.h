/* SPDX-License-Identifier: MIT */
#pragma once

/* Verbs calls can hang in a driver or crash in a provider, so they run in a child with a deadline. */

#include <infiniband/verbs.h>

#include "model/host.h"

typedef enum ChildEnd {
        CHILD_FINISHED,
        CHILD_TIMED_OUT,
        CHILD_DIED,
} ChildEnd;

/* Runs `function` on a shared copy of `state`, and copies that back however the child ends. The function
 * need free nothing. */
ChildEnd child_run(void (*function)(void *state), void *state, size_t size, int timeout_seconds);

/* NULL with errno set. */
struct ibv_context *device_open(const Device *device);
