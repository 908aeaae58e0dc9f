/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's link to rdmad-etcd: this node's record goes out, and the peers' records come in. */

#include <systemd/sd-bus.h>

#include "engine/engine.h"
#include "plan/report.h"
#include "publish/peer-cache.h"

/* The first change is announced at once. Those that follow within this time are announced as one. */
#define COALESCE_TIME (50 * USEC_PER_MSEC)

typedef struct EtcdLinkHooks {
        void (*peers_changed)(void *userdata); /* at once */
        void (*write_peers)(void *userdata);   /* later, once for many changes */
        void (*synced_changed)(void *userdata);
} EtcdLinkHooks;

typedef struct EtcdLink {
        const EtcdLinkHooks *hooks;
        void *userdata;
        sd_bus *bus;

        PeerCache cache;
        ShortText digest; /* of the configuration that the cache was checked against */
        uint32_t self_id;
        char *record; /* NULL without etcd, or without a row */

        sd_bus_track *track;
        char *client; /* the unique name of the one that is attached */
        int synced;   /* a bus boolean */
        uint64_t dropped;

        sd_event_source *timer;
        uint64_t publish_not_before;
} EtcdLink;

/* The caller has set the first group of members. */
int etcd_link_init(EtcdLink *etcd, sd_event *event);
void etcd_link_done(EtcdLink *etcd);

/* Call it before reading the cache. Returns true if a new goal has emptied the cache. */
bool etcd_link_follow_goal(EtcdLink *etcd, const Goal *goal);
void etcd_link_update_record(EtcdLink *etcd, const Engine *engine, const Report *report);

/* These serve the methods of org.rdmad1.Etcd. */
int etcd_link_attach(EtcdLink *etcd, const char *client);
void etcd_link_set_synced(EtcdLink *etcd, bool synced);
void etcd_link_note_change(EtcdLink *etcd);
