/* SPDX-License-Identifier: MIT */
#pragma once

/* Follows one folder of keys: lists it in pages, all at one revision, and then watches from the next. */

#include "helpers/etcd/forwarder.h"
#include "helpers/etcd/gateway.h"

typedef struct Feed {
        Gateway *gateway;
        Forwarder *forwarder;
        const char *folder;
        void (*watching)(void *userdata);
        void *userdata;

        uint64_t cluster, revision; /* up to which the forwarder has been told */
        bool listed, is_watching;
        unsigned page_size;
        Call call;
} Feed;

/* The caller has set the first group of members. */
void feed_init(Feed *feed);

void feed_resume(Feed *feed);
void feed_pause(Feed *feed);

/* The daemon has forgotten what it was told, so the folder has to be listed again. */
void feed_rewind(Feed *feed);
