/* SPDX-License-Identifier: MIT */

#include "bringup/store.h"
#include "base/file.h"

bool store_holds(const char *path, uint64_t digest, bool *ret_forced) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        bool forced = false;
        Error error;
        int r;

        /* A node that has never had a file has that for its last good state. */
        r = sources_restore(path, &sources, &forced, &error);
        if (r == -ENOENT && streq(path, STORE_LAST_GOOD))
                sources = sources_new_empty();

        bool holds = sources && sources_digest(sources) == digest;
        if (ret_forced)
                *ret_forced = holds && forced;
        return holds;
}

int store_begin(const Sources *sources, bool forced, Error *error) {
        bool was_forced;
        int r;

        /* The same files again need no write to disk, so they can be applied while it is full. */
        if (!store_holds(STORE_LAST_GOOD, sources_digest(sources), &was_forced) || forced != was_forced) {
                r = sources_store(sources, forced, STORE_UNCONFIRMED, error);
                if (r < 0)
                        return r;
        }
        return sources_store(sources, forced, STORE_TRIAL, error);
}

static int link_over(const char *from, const char *to, Error *error) {
        const char *temporary = STATE_DIRECTORY "/.link.new";
        int r;

        (void) unlink(temporary);
        r = link(from, temporary) < 0 ? negative_errno() : file_rename(temporary, to);
        (void) unlink(temporary); /* rename() leaves it if both are one file already */
        return r < 0 ? error_set(error, r, "cannot write %s: %m", to) : 0;
}

static int keep_previous(Error *error) {
        _cleanup_(sources_freep) Sources *none = sources_new_empty();

        if (access(STORE_LAST_GOOD, F_OK) < 0)
                return sources_store(none, false, STORE_PREVIOUS, error);

        return link_over(STORE_LAST_GOOD, STORE_PREVIOUS, error);
}

int store_commit(uint64_t digest, Error *error) {
        int r;

        if (!store_holds(STORE_UNCONFIRMED, digest, NULL))
                (void) file_remove(STORE_UNCONFIRMED);
        else {
                r = store_holds(STORE_LAST_GOOD, digest, NULL) ? 0 : keep_previous(error);
                if (r < 0)
                        return r;

                r = file_rename(STORE_UNCONFIRMED, STORE_LAST_GOOD);
                if (r < 0)
                        return error_set(error, r, "cannot write " STORE_LAST_GOOD ": %m");
        }

        /* If this fails, the next start finds the trial to be the last good one, and does it again. */
        (void) file_rename(STORE_TRIAL, STORE_CURRENT);
        return 0;
}

void store_abort(void) {
        (void) file_remove(STORE_TRIAL);
}

int store_disown_previous(Error *error) {
        return link_over(STORE_PREVIOUS, STORE_UNCONFIRMED, error);
}
