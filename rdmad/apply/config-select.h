/* SPDX-License-Identifier: MIT */
#pragma once

/* Loads the configuration that bringup/choice.c picks, and tells that what happens to it.
 *
 * The caller brings the Host, so that failing to look at the node is never taken for a fault of a file. */

#include "config/config.h"
#include "state/store.h"

typedef struct Config {
        Spec *spec;
        Copy copy;
        char *node;  /* what /etc/rdmad/node said */
        bool of_old; /* as in Goal */

        /* The texts can be large, so they are let go once the disk has them as the last good ones. */
        Sources *sources;
} Config;

void config_done(Config *config);
ShortText config_digest(const Config *config);
/* Of all that a stored copy says. */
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

/* For a configuration that has no row for this node: the same files, if the node can now be found in them.
 */
int config_select_find_row(const Host *host, const Config *config, Config *ret);

int config_select_record(Event event, Config *config, Error *error);
/* Whether that would find room. */
int config_select_check_room(Event event, const Config *config, Error *error);
/* Writes the copy in SLOT_CURRENT or SLOT_TRIAL again, unless it is right. */
int config_select_mend(Slot slot, const Config *config, Error *error);

/* "CONFIG_FILE is not in force, because ...". */
char *config_select_explain_skip(const char *why);
