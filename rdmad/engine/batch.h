/* SPDX-License-Identifier: MIT */
#pragma once

/* Steps of one kind, run together: on the spot, or for a slow kind in a child. */

#include <systemd/sd-event.h>

#include "plan/plan.h"

typedef struct Batch Batch;

struct Batch {
        Batch *next;
        Arena *arena; /* the attempts outlive the plan that they came from */
        bool reads;   /* it calls Kind.read, and changes nothing */

        Attempt *attempts;
        size_t n_attempts;

        /* The rest is private. */
        struct SharedResults *shared;
        size_t shared_size;
        sd_event_source *child, *patience;
        void (*done)(void *userdata);
        void *userdata;
};

Batch *batch_new(size_t capacity, bool reads);
/* Also frees the batches that follow it. */
void batch_free(Batch *batch);
DEFINE_CLEANUP(Batch *, batch_free)

Attempt *batch_add(Batch *batch, const Step *step);
void batch_fail(Batch *batch, int result, const Error *error);

void batch_run(Batch *batch, const Host *host);

/* Calls `done` from the event loop. An attempt that the child did not finish has the result -EAGAIN. */
int batch_start(Batch *batch, const Host *host, sd_event *event, void (*done)(void *userdata),
                void *userdata);
