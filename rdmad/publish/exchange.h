/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's dealings with rdmad-etcd: this node's record goes out, and facts about the others come in. */

#include <systemd/sd-bus.h>

#include "publish/facts.h"

typedef struct Manager Manager;

typedef struct Exchange {
        Facts facts;
        ShortText digest; /* of the configuration that they were checked against */
        uint32_t self_id;
        char *record; /* NULL without etcd, or without a row */

        sd_bus_track *track;
        char *client; /* the unique name of the one that is attached */
        int synced;   /* a bus boolean */
        uint64_t dropped;

        sd_event_source *timer;
        uint64_t publish_not_before;
} Exchange;

extern const sd_bus_vtable bus_etcd_vtable[];

int exchange_init(Manager *m, Error *error);
/* Leaves the states unknown for those who read the files. */
void exchange_done(Manager *m);

/* Takes up the engine's goal. It comes before anything reads the facts. */
void exchange_follow_goal(Manager *m);
/* Takes up the latest report. */
void exchange_update_record(Manager *m);

/* For the methods. */
int exchange_attach(Manager *m, const char *client);
void exchange_set_synced(Manager *m, bool synced);
void exchange_note_change(Manager *m);
