/* SPDX-License-Identifier: MIT */
#pragma once

/* The copies of the configuration that the daemon keeps. /etc is only ever read.
 *
 * An apply first stores its files as STORE_UNCONFIRMED. The commit is the one rename that makes them
 * STORE_LAST_GOOD. So after a crash or a power cut at any point, files that are still unconfirmed are known
 * for what they are, and a commit needs no free space. */

#include "base/paths.h"
#include "config/sources.h"

#define STORE_CURRENT RUN_DIRECTORY "/current" /* in force in this boot */
#define STORE_TRIAL RUN_DIRECTORY "/trial"     /* being applied, or being undone */

#define STORE_UNCONFIRMED STATE_DIRECTORY "/unconfirmed"
#define STORE_LAST_GOOD STATE_DIRECTORY "/last-good"
#define STORE_PREVIOUS STATE_DIRECTORY "/previous" /* the last good one before that */

/* Whether the copy at `path` has this digest. `ret_forced` may be NULL. */
bool store_holds(const char *path, uint64_t digest, bool *ret_forced);

int store_begin(const Sources *sources, bool forced, Error *error);
int store_commit(uint64_t digest, Error *error);
/* The files stay marked as unconfirmed, so that the next boot passes them over. */
void store_abort(void);

/* After a rollback, marks the files that were left in the same way. */
int store_disown_previous(Error *error);
