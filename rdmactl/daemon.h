/* SPDX-License-Identifier: MIT */
#pragma once

/* Talking to the daemon. */

#include "bus/json.h"
#include "bus/names.h"

typedef struct Daemon {
        sd_bus *bus;

        /* What daemon_wait() has heard. The caller clears them. */
        bool changed;  /* the table, or whether the daemon runs */
        bool vanished; /* it has left the bus */
        json_t *jobs;  /* the outcome of each finished job, with its id as "job" */
} Daemon;

/* Subscribes to its signals. The daemon need not be running. */
int daemon_connect(Daemon *daemon, Error *error);
void daemon_done(Daemon *daemon);

/* Calls a method of org.rdmad1.Manager that returns one value. `options` may be NULL. -ESRCH if the daemon
 * is not running. */
int daemon_call(Daemon *daemon, const char *method, const json_t *options, json_t **ret, Error *error);

/* The page of what etcd has brought that follows the node with the id `after`; -1 for the first. */
int daemon_list_summaries(Daemon *daemon, int64_t after, json_t **ret, Error *error);

/* One row of the table. */
int daemon_get_node(Daemon *daemon, const char *name, json_t **ret, Error *error);

/* {"state", "reason", "networks"} */
int daemon_get_status(Daemon *daemon, json_t **ret, Error *error);

/* Until one of the three above is set. -ETIME at the deadline, which is by now(). */
int daemon_wait(Daemon *daemon, uint64_t deadline, Error *error);

/* D-Bus leaves out what is unknown; JSON says null. `keys` ends with NULL. */
void json_fill_nulls(json_t *object, const char *const *keys);
