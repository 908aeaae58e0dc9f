/* SPDX-License-Identifier: MIT */
#pragma once

/* One thing that a step may drop or has dropped, and what the kernel has in its place now. */

#include "plan/plan.h"

typedef struct Casualty {
        Belonging what;
        const char *masters;       /* of its links at the time; NULL if they do not matter */
        const char *first_masters; /* before rdmad's steps; it may come back under those too */
        Strings siblings;          /* the others that had its name, each as a hash */
        Strings remnants;          /* what the step has made of it, likewise */
        bool had_no_carrier;       /* its link was up, and yet had none */
        bool noted_only;           /* it is not put back by itself: its maker, or the engine, sees to that */
        uint32_t commits;          /* since it was lost */
} Casualty;

/* What is there now under one name. */
typedef struct Place {
        const Belonging **holders;
        size_t n_holders;
        Strings remnants; /* what any of rdmad's steps has made of it */
        bool awaited;     /* by a Casualty that comes earlier */
        bool filled;      /* since it was listed */
} Place;

/* Gives a Place for the name of each Casualty. */
int places_list(const Casualty *casualties, size_t n, Map *places, Error *error);
bool place_holds(const Place *place, const Belonging *b, Arena *arena);

const char *belonging_hash(const Belonging *b, Arena *arena);
/* The masters of its links, as one text. With a ledger, those from before rdmad's steps. */
const char *belonging_masters(const Belonging *b, const Host *host, const Ledger *ledger, Arena *arena);
/* The kind that has a setting of the same name, if any. */
const Kind *belonging_kind(const Belonging *b);
