/* SPDX-License-Identifier: MIT */
#pragma once

/* rdmactl's connection to the daemon. */

#include "ipc/json.h"
#include "ipc/names.h"

typedef struct Daemon {
        sd_bus *bus;
        /* When calls time out, as a value of now(). 0 gives each call the bus's default timeout. */
        uint64_t deadline;

        /* What daemon_wait() has heard. The caller clears them. */
        bool changed;  /* the table, or whether the daemon runs */
        bool vanished; /* it has left the bus */
        json_t *jobs;  /* the outcome of each finished job, with its id as "job" */
} Daemon;

typedef enum Whereabouts {
        DAEMON_ABSENT,
        DAEMON_HERE,
        DAEMON_OUTSIDE, /* it runs outside this process's container */
} Whereabouts;

/* Checks for the daemon's socket, then for its bus name. Neither needs the daemon to answer. */
Whereabouts daemon_find(void);

/* Waits for the bus's greeting, so that later calls take no longer than their own timeout. */
int system_bus_open(uint64_t deadline, sd_bus **ret);

/* Subscribes to the daemon's signals. The daemon need not be running. */
int daemon_connect(Daemon *daemon, Error *error);
void daemon_done(Daemon *daemon);

/* Calls a method of org.rdmad1.Manager that returns one value. `options` may be NULL. -ESRCH if the daemon
 * is not running, -ETIME if it does not answer in time. */
int daemon_call(Daemon *daemon, const char *method, const json_t *options, json_t **ret, Error *error);

/* One page of the peers' summaries, starting after the node id `after`; -1 for the first page. */
int daemon_list_summaries(Daemon *daemon, int64_t after, json_t **ret, Error *error);

/* Returns an object with "state", "reason" and "networks". */
int daemon_get_status(Daemon *daemon, json_t **ret, Error *error);

/* Waits until an event is recorded in the Daemon. -ETIME at `deadline`, a value of now(). */
int daemon_wait(Daemon *daemon, uint64_t deadline, Error *error);

/* D-Bus leaves out what is unknown; JSON says null. `keys` ends with NULL. */
void json_fill_nulls(json_t *object, const char *const *keys);
