/* SPDX-License-Identifier: MIT */
#pragma once

/* Which configuration is in force: /etc at the first start of a boot, the copy in /run after that, and the
 * last good one where /etc is invalid or unconfirmed. */

#include "config/config.h"

typedef struct Config {
        Spec *spec;
        uint64_t digest;
        bool forced;
} Config;

void config_done(Config *config);
ShortText config_digest(const Config *config);

typedef struct Start {
        bool force;
        bool undo; /* an apply was cut short */
} Start;

/* `ret_skipped` gets the reason, if it is not the file in /etc. */
int origin_choose(Config *ret, Start *ret_start, char **ret_skipped, Error *error);

/* A missing file is an empty configuration. `ret_sources` may be NULL, here and below. */
int origin_load_etc(Config *ret, Sources **ret_sources, Error *error);
bool origin_etc_has(const Config *config);
/* `node` is the row to take, or NULL to find it. */
int origin_load_stored(const char *path, const char *node, Config *ret, Sources **ret_sources, Error *error);

/* "CONFIG_FILE is not in force, because ...". */
char *origin_explain_skip(const char *why);
