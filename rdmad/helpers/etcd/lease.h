/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps this node's record in etcd, under a lease. It is never revoked: a restart then goes unnoticed, as
 * the next process moves the key to a lease of its own. */

#include "helpers/etcd/gateway.h"

typedef struct Lease {
        Gateway *gateway;
        const char *key;
        uint32_t seconds;
        void (*renewed)(void *userdata); /* the record is there, and will be for a while */
        void *userdata;

        char *record;
        bool stored;  /* that record has been sent, under this lease */
        bool storing; /* and etcd has not answered yet */
        bool running;
        uint64_t id; /* 0 if there is none */
        uint64_t renew_at;
        unsigned renewals;
        Call call;
        sd_event_source *timer;
} Lease;

/* The caller has set the first group of members. */
int lease_init(Lease *lease, sd_event *event, Error *error);
void lease_done(Lease *lease);

void lease_set_record(Lease *lease, const char *record);
void lease_resume(Lease *lease);
void lease_pause(Lease *lease);
