/* SPDX-License-Identifier: MIT */
#pragma once

/* rdmad-etcd's end of org.rdmad1.Etcd. */

#include "ipc/json.h"
#include "ipc/names.h"
#include "model/spec.h"

typedef struct DaemonHooks {
        void (*record_changed)(const char *record, void *userdata);
        /* The daemon has left, has another configuration, or has refused a call. No more calls get
         * through. */
        void (*detached)(const char *why, void *userdata);
} DaemonHooks;

typedef struct DaemonLink {
        const DaemonHooks *hooks;
        void *userdata;

        sd_bus *bus;
        sd_bus_track *track;
        char *name; /* its unique one, while we are attached */
        char *first_record;
        Spec *spec; /* the configuration in force */
} DaemonLink;

/* The caller has set the first group of members. */
int daemon_attach(DaemonLink *daemon, sd_event *event, Error *error);
void daemon_done(DaemonLink *daemon);

/* These wait for the answer, so that etcd is read no faster than the daemon takes it in. */
void daemon_tell(DaemonLink *daemon, const char *method, int (*append)(sd_bus_message *, const void *),
                 const void *arguments);
void daemon_set_synced(DaemonLink *daemon, bool synced);
