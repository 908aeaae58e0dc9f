/* SPDX-License-Identifier: MIT */
#pragma once

/* The value first found for each setting, on disk before the first change. A setting that leaves the file is
 * planned back to it. Entries of persistent kinds are in /var/lib/rdmad, the rest in /run/rdmad. */

#include "model/card.h"
#include "plan/kind.h"

#define LEDGER_VERSION 1

struct LedgerEntry {
        const char *kind; /* a name, so that entries from a later version are kept */
        const char *target;
        const char *found;
        const char *permanent_mac; /* of the link, to know it again under another name */
        bool staged;               /* set, but perhaps not put in force */
        bool on_trial;             /* changed by an apply that is not committed */
        bool was_asked;            /* a file has wanted it, and not only by want_kept() */

        /* For firmware: which file it was last written for, in which boot, and to which card. */
        const char *written_for, *written_in;
        Card card;

        /* The file in force has wanted it, so it stays even while its port is away. Not stored. */
        bool claimed;
};

struct Ledger {
        Arena *arena;
        LedgerEntry *entries;
        size_t n_entries;
        Map positions;        /* of the entries, by kind and target */
        const Spec *claimant; /* the Spec that `claimed` speaks of */
        uint64_t saved[2];    /* a hash of each file as it is on disk */
};

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
DEFINE_CLEANUP(Ledger *, ledger_free)

/* Adds what the file holds, if there is one. After a failure the ledger is as it was. */
int ledger_load(Ledger *ledger, bool persistent, Error *error);
/* Records that the file on disk matches. Call it after a load, if the ledger will be saved. */
void ledger_mark_saved(Ledger *ledger, bool persistent);
/* Writes only if something has changed. */
int ledger_save(Ledger *ledger, bool persistent, Error *error);
const char *ledger_path(bool persistent);

LedgerEntry *ledger_find(const Ledger *ledger, const Kind *kind, const char *target);

/* Makes an entry unless there is one. Earlier pointers to entries go stale. */
LedgerEntry *ledger_record(Ledger *ledger, const Kind *kind, const char *target, const char *found,
                           const Host *host);

/* Moves each entry to the name that its link has now, or to the PCI address of its card. */
void ledger_follow_renames(Ledger *ledger, const Host *host);
void ledger_prune(Ledger *ledger, bool (*keep)(const LedgerEntry *entry, void *userdata), void *userdata);
