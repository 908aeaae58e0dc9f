/* SPDX-License-Identifier: MIT */
#pragma once

/* Loads the configuration that state/choice.c picks, and reports events to that state machine. The caller
 * passes the Host, so that a failed observation is never taken for a fault of a file. */

#include "state/store.h"

typedef struct Config {
        Spec *spec;
        Copy copy;
        char *node;  /* what /etc/rdmad/node said */
        bool of_old; /* as in Goal */

        /* The texts can be large, so they are freed once they are stored as the last good ones. */
        Sources *sources;
} Config;

void config_done(Config *config);
ShortText config_digest(const Config *config);
/* A hash of all that a stored copy of the configuration would say. */
uint64_t config_hash(const Config *config);

typedef struct Start {
        bool force;
        bool undo; /* an apply was cut short */
} Start;

/* `ret_skipped` gets the reason, if it is not the file in /etc. */
int config_select_at_start(const Host *host, Config *ret, Start *ret_start, char **ret_skipped,
                           Error *error);

/* These two give -EINVAL if the fault is with the files, and the latter -ENOENT if there are none. */
int config_select_load_etc(const Host *host, Config *ret, Error *error);
int config_select_load_earlier(const Host *host, Config *ret, Error *error);
bool config_select_etc_has(const Host *host, const Config *config);

/* Loads the same files again, if they had no row for this node and one can now be found. */
int config_select_find_row(const Host *host, const Config *config, Config *ret);

int config_select_record(Event event, Config *config, Error *error);
/* Whether the disk has room for what config_select_record() would write. */
int config_select_check_room(Event event, const Config *config, Error *error);
/* Writes the copy in SLOT_CURRENT or SLOT_TRIAL again, unless it is right. */
int config_select_mend(Slot slot, const Config *config, Error *error);

/* Returns a sentence that says why CONFIG_FILE is not in force. */
char *config_select_explain_skip(const char *why);
