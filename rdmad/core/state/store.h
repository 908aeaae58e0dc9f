/* SPDX-License-Identifier: MIT */
#pragma once

/* The copies of the configuration that the daemon keeps, and its marks on files that are to stay out. What
 * is written when is decided in choice.c. /etc is only ever read. */

#include "config/config.h"
#include "plan/daemon-state.h"
#include "state/choice.h"

/* The files of one Edition. */
typedef struct Files {
        Sources *sources;
        bool forced;
        bool of_old; /* the first release stored them */
} Files;

const char *store_path(Slot slot);

void files_done(Files *files);
Copy files_to_copy(const Files *files);

/* `node` is what /etc/rdmad/node says now, or NULL, here and below. A missing file is an empty
 * configuration. The digest is complete once config_load() has succeeded. */
int store_read_etc(const char *node, Files *ret, Error *error);
/* -ENOENT if the slot is empty. */
int store_read(Slot slot, const char *node, Files *ret, Error *error);
/* The files in force, for readers other than the daemon. -ENOENT if it has not run in this boot. */
int store_read_in_force(const DaemonState *daemon_state, const char *node, Files *ret, Error *error);

/* Loads those files. With a `digest`, no others will do. With `or_etc`, /etc stands in if there are none. */
int config_in_force(const Identity *identity, const char *digest, bool or_etc, Spec **ret, Error *error);

/* Whether an error says only that a file cannot be read just now. */
bool store_error_is_passing(int r);

/* Fails only with an error that store_error_is_passing() accepts. */
int store_load(const char *node, Arena *arena, Store *ret, Error *error);

int store_carry_out(const Choice *choice, const Files *files, Error *error);
/* Whether the disk has room for the choice's writes. It writes nothing. */
int store_check_room(const Choice *choice, const Files *files, Error *error);
int store_put(Slot slot, const Files *files, Error *error);

/* -ENOSPC or -EROFS if a new file of that size cannot be written there. */
int store_find_room(const char *directory, size_t size);

/* The copies of the first release do not say under which name they were in force. This keeps it for them,
 * and has to come before another name is tried. */
int store_keep_old_name(const Files *tried, Error *error);

/* "it was rolled back", or NULL for SKIP_NONE. */
const char *cause_explain(SkipCause cause);
