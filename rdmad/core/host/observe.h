/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/paths.h"
#include "model/scope.h"

/* The daemon's latest observation, for what others have no right to read themselves. */

/* The parts of a Host that are too costly to read unless someone needs them. */
typedef enum ObserveFlags {
        OBSERVE_CM = 1 << 0, /* for the daemon alone, as it makes a directory in configfs for a moment */
        OBSERVE_DCB = 1 << 1,
        OBSERVE_FIRMWARE = 1 << 2,
        OBSERVE_PKEYS = 1 << 3,
        OBSERVE_LIMITS = 1 << 4,
        OBSERVE_USERS = 1 << 5,
        OBSERVE_MEMORY = 1 << 6, /* cheap, but never twice the same */
        OBSERVE_ALL_LINKS = 1 << 7,
        OBSERVE_ATTRIBUTES = 1 << 8,
        OBSERVE_ETHTOOL = 1 << 9, /* and the PCIe links */
        OBSERVE_IRQS = 1 << 10,
        OBSERVE_VFS = 1 << 11,
        OBSERVE_CONGESTION = 1 << 12,
        OBSERVE_TUNING = OBSERVE_DCB | OBSERVE_ETHTOOL | OBSERVE_IRQS | OBSERVE_VFS | OBSERVE_CONGESTION,

} ObserveFlags;

typedef struct ObserveOptions {
        unsigned flags;
        Scope scope;
        Strings sysctls;

        const Host *earlier; /* to reuse parts of; may be NULL */
        /* Take MTUs and GIDs from `earlier`, open no device, and treat `earlier` as `unchanged`. */
        bool reuse_verbs;
        /* An earlier Host that no event has concerned since, or NULL. It spares a walk of all links. */
        const Host *unchanged;
        /* For settle_observe(). With NULL, nothing is waited for. */
        const Host *previous;
} ObserveOptions;

/* Needs no privilege. One device that cannot be read leaves unknowns, and is no failure. */
int host_observe(const ObserveOptions *options, Host **ret, Error *error);

/* Adds who and what depends on the devices and the links in scope. It is too slow for every observation. */
int host_observe_users(Host *host, Error *error);

/* Observes only as much as host_identity() needs. */
int host_observe_identity(Host **ret, Error *error);
/* Completes a Host that is from host_observe_identity(). */
int host_observe_rest(const ObserveOptions *options, Host *host, Error *error);
