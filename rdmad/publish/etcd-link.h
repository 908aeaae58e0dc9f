/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's dealings with rdmad-etcd: this node's record goes out, and facts about the others come in. */

#include <systemd/sd-bus.h>

#include "publish/peer-cache.h"

typedef struct Manager Manager;

typedef struct EtcdLink {
        PeerCache cache;
        ShortText digest; /* of the configuration that they were checked against */
        uint32_t self_id;
        char *record; /* NULL without etcd, or without a row */

        sd_bus_track *track;
        char *client; /* the unique name of the one that is attached */
        int synced;   /* a bus boolean */
        uint64_t dropped;

        sd_event_source *timer;
        uint64_t publish_not_before;
} EtcdLink;

extern const sd_bus_vtable bus_etcd_vtable[];

int etcd_link_init(Manager *m, Error *error);
/* Leaves the states unknown for those who read the files. */
void etcd_link_done(Manager *m);

/* Takes up the engine's goal. It comes before anything reads the facts. */
void etcd_link_follow_goal(Manager *m);
/* Takes up the latest report. */
void etcd_link_update_record(Manager *m);

/* For the methods. */
int etcd_link_attach(Manager *m, const char *client);
void etcd_link_set_synced(Manager *m, bool synced);
void etcd_link_note_change(Manager *m);
