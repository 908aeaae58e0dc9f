/* SPDX-License-Identifier: MIT */
#pragma once

/* Verbs calls can hang in a driver or crash in a provider, so they are made in a child that has a deadline.
 */

#include <infiniband/verbs.h>

#include "model/host.h"

typedef enum ChildEnd {
        CHILD_FINISHED,
        CHILD_TIMED_OUT,
        CHILD_DIED,
} ChildEnd;

/* `function` works on `state` as if in place: what it had written by its end is kept, however it ended. It
 * need free nothing, as its exit does that. */
ChildEnd child_run(void (*function)(void *state), void *state, size_t size, int timeout_seconds);

/* NULL with errno set. */
struct ibv_context *device_open(const Device *device);
