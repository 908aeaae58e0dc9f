/* SPDX-License-Identifier: MIT */
#pragma once

/* Which file is in force. This is the one place that decides it, and it does no I/O: from what is stored and
 * what happens, it says what to write, and in which order. Each write is atomic, and the order is such that
 * the next start comes to the right file wherever a crash cuts it short. store.h has the real files. */

#include "base/alloc.h"

#define ANY_NODE 0

/* One state of /etc/rdmad. */
typedef struct Edition {
        uint64_t digest; /* of the texts */
        uint64_t node;   /* a hash of the name in /etc/rdmad/node */
} Edition;

typedef enum CopyState {
        COPY_NONE,
        COPY_BROKEN, /* damaged or invalid */
        COPY_WHOLE,
} CopyState;

typedef struct Copy {
        CopyState state;
        Edition edition;
        bool forced;
} Copy;

typedef enum Slot {
        /* These two last for one boot. */
        SLOT_CURRENT,
        SLOT_TRIAL, /* being applied, or being undone */

        SLOT_UNCONFIRMED, /* the latest that was tried and not committed */
        SLOT_LAST_GOOD,   /* empty on a node that never had a file */
        SLOT_OUTGOING,    /* the last good one, while it is being replaced */
        SLOT_PREVIOUS,
        N_SLOTS,

        SLOT_ETC, /* only ever read */
        SLOT_NONE,
} Slot;

/* Why a boot passes an edition over. */
typedef enum SkipCause {
        SKIP_NONE,
        SKIP_INVALID,
        SKIP_UNCONFIRMED,
        SKIP_ROLLED_BACK,
        SKIP_REFUSED,
} SkipCause;

typedef struct Bar {
        Edition edition; /* with ANY_NODE, the texts are barred under every name */
        SkipCause cause;
} Bar;

typedef struct Store {
        Copy copies[N_SLOTS];
        Bar *bars;
        size_t n_bars;
        bool has_run; /* a daemon has chosen a file in this boot */
} Store;

/* Each event comes with a file. A reload counts as an apply. */
typedef enum Event {
        EVENT_NAME,     /* before each start, with /etc */
        EVENT_START,    /* with /etc: a boot or a restart */
        EVENT_ADOPT,    /* a node without a row has been given a name, which is taken as at a boot */
        EVENT_REFUSE,   /* an apply is refused for a harm that a boot would do too */
        EVENT_TRY,      /* an apply or a rollback begins */
        EVENT_COMMIT,   /* the apply has succeeded, or is confirmed */
        EVENT_ROLLBACK, /* the rollback has succeeded */
        EVENT_UNDONE,   /* the trial failed, timed out or was rolled back, and the node is back */
} Event;

typedef enum WriteType {
        WRITE_PUT,  /* the file that is tried or chosen */
        WRITE_NAME, /* the copy gets the name in /etc/rdmad/node */
        WRITE_LINK,
        WRITE_MOVE,
        WRITE_REMOVE,
        WRITE_BAR,
        WRITE_UNBAR,
} WriteType;

typedef struct Write {
        WriteType type;
        Slot from, to;
        Bar bar;
} Write;

typedef struct Choice {
        Write *writes;
        size_t n_writes;
        size_t n_vital; /* the event counts once this many are done; the rest tidy up */

        /* For EVENT_START and EVENT_ADOPT. */
        Slot source;     /* where the file in force is to be read from, before any write */
        SkipCause cause; /* why that is not /etc */
        bool undo;       /* a trial was cut short */
        bool force;
} Choice;

Choice choice_make(const Store *store, Event event, const Copy *file, Arena *arena);

/* Stops at the first write that fails, and gives its error if it was vital. */
int choice_carry_out(const Choice *choice, int (*write)(const Write *write, void *userdata), void *userdata);

/* What EVENT_START would choose after a reboot. */
Choice choice_for_next_boot(const Store *store, const Copy *etc, Arena *arena);
/* The slot of the file that a rollback tries. */
Slot choice_for_rollback(const Store *store);
SkipCause choice_find_bar(const Store *store, const Edition *edition);

bool copy_is(const Copy *copy, const Edition *edition);
/* Force that was given once holds for as long as the texts stay. */
bool choice_inherits_force(const Store *store, const Edition *edition);
