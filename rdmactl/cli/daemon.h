/* SPDX-License-Identifier: MIT */
#pragma once

/* Talking to the daemon. */

#include "ipc/json.h"
#include "ipc/names.h"

typedef struct Daemon {
        sd_bus *bus;
        /* By now(), for the answers to calls. With 0 each has the time that is usual on the bus. */
        uint64_t deadline;

        /* What daemon_wait() has heard. The caller clears them. */
        bool changed;  /* the table, or whether the daemon runs */
        bool vanished; /* it has left the bus */
        json_t *jobs;  /* the outcome of each finished job, with its id as "job" */
} Daemon;

typedef enum Whereabouts {
        DAEMON_ABSENT,
        DAEMON_HERE,
        DAEMON_OUTSIDE, /* of the container that this process is in */
} Whereabouts;

/* By whether it holds its socket, or else its name on the bus. Neither needs an answer from it. */
Whereabouts daemon_find(void);

/* Returns once the bus has answered, so that the timeout of a call is all the time that it can take. */
int system_bus_open(uint64_t deadline, sd_bus **ret);

/* Subscribes to its signals. The daemon need not be running. */
int daemon_connect(Daemon *daemon, Error *error);
void daemon_done(Daemon *daemon);

/* Calls a method of org.rdmad1.Manager that returns one value. `options` may be NULL. -ESRCH if the daemon
 * is not running, -ETIME if it does not answer in time. */
int daemon_call(Daemon *daemon, const char *method, const json_t *options, json_t **ret, Error *error);

/* The page of what etcd has brought that follows the node with the id `after`; -1 for the first. */
int daemon_list_summaries(Daemon *daemon, int64_t after, json_t **ret, Error *error);

/* {"state", "reason", "networks"} */
int daemon_get_status(Daemon *daemon, json_t **ret, Error *error);

/* Until one of the three above is set. -ETIME at the deadline, which is by now(). */
int daemon_wait(Daemon *daemon, uint64_t deadline, Error *error);

/* D-Bus leaves out what is unknown; JSON says null. `keys` ends with NULL. */
void json_fill_nulls(json_t *object, const char *const *keys);
