/* SPDX-License-Identifier: MIT */
#pragma once

/* Notices when a file under /run is removed or changed, and remembers a write that has failed. */

#include <sys/uio.h>
#include <systemd/sd-event.h>

#include "base/error.h"

typedef struct Upkeep {
        sd_event_source *watch, *timer;
        char *fault;        /* why a file is missing, or the next write will fail */
        size_t room_needed; /* by the largest write that has failed */
        bool failed;        /* since upkeep_review() */
} Upkeep;

/* `publish` is called when it is time to look at the files again. */
int upkeep_init(Upkeep *upkeep, sd_event *event, sd_event_time_handler_t publish, void *userdata);
void upkeep_done(Upkeep *upkeep);

/* A hash of the file's metadata and of `contents`, a hash of its intended text; 0 if there is no file. */
uint64_t upkeep_stamp(const char *path, uint64_t contents);
bool upkeep_holds(const char *path, uint64_t contents, uint64_t stamp);

/* Returns the stamp. After a failure there is no file, since a stale one would mislead its readers. */
uint64_t upkeep_write(Upkeep *upkeep, const char *path, uint64_t contents, const struct iovec *parts,
                      size_t n_parts);
void upkeep_fail(Upkeep *upkeep, const Error *error);

/* Ends a pass over all the files. */
void upkeep_review(Upkeep *upkeep);
