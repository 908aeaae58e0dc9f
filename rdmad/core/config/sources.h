/* SPDX-License-Identifier: MIT */
#pragma once

/* The texts that one configuration is made of: the main file, its drop-ins and its CSV files. They are kept
 * together so that the daemon can store exactly what it accepted, and load it again whatever has become of
 * /etc since. */

#include "base/error.h"
#include "base/text.h"

#define CONFIG_SIZE_MAX ((size_t) 64 * 1024 * 1024)

typedef enum SourceKind {
        SOURCE_CONFIG,
        SOURCE_CSV,
} SourceKind;

typedef struct Source {
        SourceKind kind;
        char *path;
        char *data; /* as it was on disk, with a NUL added */
        size_t size;
        struct Source *next;
} Source;

typedef struct Sources {
        Source *first, *last; /* the main file, which its drop-ins follow */
        size_t n, size;
        bool restored;
        char *node, *row; /* see sources_set_owner() */
} Sources;

void sources_free(Sources *sources);
DEFINE_CLEANUP(Sources *, sources_free)

/* No configuration at all. */
Sources *sources_new_empty(void);

/* Reads `path`, then, if it is called rdmad.conf, the *.conf files in conf.d beside it. -ENOENT if there is
 * nothing at `path`. The files that these name are added when config_load() first comes to them. */
int sources_read(const char *path, Sources **ret, Error *error);

/* The same from memory, with `path` for messages. */
Sources *sources_new_from_text(const char *path, const char *text);

bool sources_are_empty(const Sources *sources);

/* The digest of the texts. It is complete once config_load() has succeeded. */
uint64_t sources_digest(const Sources *sources);

/* The node that the sources are for: the name in /etc/rdmad/node or "", and its row or NULL. Both are stored
 * with the texts, but are no part of the digest, which is the same on every node. The name is NULL until it
 * is set, and in a copy that was stored without it. */
void sources_set_owner(Sources *sources, const char *node, const char *row);

/* One versioned file that holds them all, and whether they were applied with --force. What is restored never
 * reads another file. sources_restore() gives -ENOENT if there is nothing at `path`; `ret_forced` may be
 * NULL. */
int sources_store(const Sources *sources, bool forced, const char *path, Error *error);
int sources_restore(const char *path, Sources **ret, bool *ret_forced, Error *error);

/* The CSV file that the file `named_by` calls `name`. It is read only once. */
int sources_get_csv(Sources *sources, const char *named_by, const char *name, const Source **ret,
                    Error *error);
