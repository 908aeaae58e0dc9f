/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a handle. A library must not end its caller, so nothing here uses base/alloc.c. */

#include "client/rdmad.h"
#include "table/table-file.h"

typedef struct Mapping {
        void *data;
        size_t size;
} Mapping;

/* Wakes the caller when the daemon says so or, while there is no connection to it, every so often. */
typedef struct Waker {
        int epoll, socket, timer;
} Waker;

#define WAKER_CLOSED ((Waker){ -EBADF, -EBADF, -EBADF })

struct rdmad {
        char *directory;
        Mapping table_file, roster_file, peers_file;
        TableFile table;
        Roster roster;
        Peers peers;
        bool foreign; /* the caller is in another network namespace than the daemon */
        Waker waker;
};

int waker_open(Waker *waker, const char *directory);
void waker_close(Waker *waker);

/* Consumes the pending wake-ups, and connects again if it is time to. */
void waker_rearm(Waker *waker, const char *directory);
