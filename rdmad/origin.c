/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "bringup/notes.h"
#include "bringup/store.h"
#include "origin.h"

void config_done(Config *config) {
        spec_free(config->spec);
        *config = (Config){};
}

ShortText config_digest(const Config *config) {
        ShortText t;

        snprintf(t.text, sizeof(t.text), "%016" PRIx64, config->digest);
        return t;
}

char *origin_explain_skip(const char *why) {
        return xasprintf(CONFIG_FILE " is not in force: %s; mend it and run rdmactl apply", why);
}

/* Takes over `sources`. */
static int load(Sources *taken, const char *node, bool forced, Config *ret, Sources **ret_sources,
                Error *error) {
        _cleanup_(sources_freep) Sources *sources = taken;
        _cleanup_(host_freep) Host *host = NULL;
        Spec *spec;
        int r;

        r = host_observe_identity(&host, error);
        if (r < 0)
                return r;

        Identity identity = host_identity(host, host->arena);
        identity.name = node ?: identity.name;
        r = config_load(sources, &identity, &spec, error);
        if (r < 0)
                return r;

        *ret = (Config){ spec, sources_digest(sources), forced };
        if (ret_sources)
                *ret_sources = TAKE_PTR(sources);
        return 0;
}

int origin_load_etc(Config *ret, Sources **ret_sources, Error *error) {
        Sources *sources = NULL;
        int r;

        r = sources_read(CONFIG_FILE, &sources, error);
        if (r < 0 && r != -ENOENT)
                return r;

        r = load(sources ?: sources_new_empty(), NULL, false, ret, ret_sources, error);
        if (r >= 0)
                (void) store_holds(STORE_LAST_GOOD, ret->digest, &ret->forced);
        return r;
}

bool origin_etc_has(const Config *config) {
        _cleanup_(config_done) Config etc = {};
        Error error;

        return origin_load_etc(&etc, NULL, &error) >= 0 && etc.digest == config->digest;
}

int origin_load_stored(const char *path, const char *node, Config *ret, Sources **ret_sources,
                       Error *error) {
        Sources *sources;
        bool forced;
        int r;

        r = sources_restore(path, &sources, &forced, error);
        return r < 0 ? r : load(sources, node, forced, ret, ret_sources, error);
}

static int resume(Config *ret, Start *start, char **ret_skipped, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(sources_freep) Sources *trial = NULL;
        bool forced;
        Notes notes;
        int r;

        notes_load(arena, &notes);

        if (sources_restore(STORE_TRIAL, &trial, &forced, error) >= 0) {
                start->undo = !store_holds(STORE_LAST_GOOD, sources_digest(trial), NULL) ||
                              store_commit(sources_digest(trial), error) < 0;
                start->force = start->undo && forced;

                /* The notes may be about either side of the apply. */
                notes = (Notes){};
        }

        /* The node keeps its row, even if its name or addresses have changed since. */
        r = origin_load_stored(STORE_CURRENT, notes.node, ret, NULL, error);
        if (r < 0)
                return r;

        if (start->undo && !origin_etc_has(ret))
                *ret_skipped = origin_explain_skip("rdmad stopped before its apply was committed");
        else if (notes.skipped)
                *ret_skipped = xstrdup(notes.skipped);
        return 0;
}

static void keep_for_this_boot(const Sources *sources, bool forced) {
        Error error;

        if (sources_store(sources, forced, STORE_CURRENT, &error) < 0)
                log_warning("%s", error.message);
}

static int fall_back(Config *ret, Error *error) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        int r;

        r = origin_load_stored(STORE_LAST_GOOD, NULL, ret, &sources, error);
        if (r < 0 && r != -ENOENT)
                log_warning("Cannot use the last good configuration either: %s", error->message);
        if (r < 0)
                r = load(sources_new_empty(), NULL, false, ret, &sources, error);
        if (r >= 0)
                keep_for_this_boot(sources, ret->forced);
        return r;
}

static int boot(Config *ret, Start *start, char **ret_skipped, Error *error) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        _cleanup_(config_done) Config config = {};
        int r;

        r = origin_load_etc(&config, &sources, error);
        start->undo = r >= 0 && store_holds(STORE_UNCONFIRMED, config.digest, NULL) &&
                      !store_holds(STORE_LAST_GOOD, config.digest, NULL);
        if (r < 0 || start->undo) {
                *ret_skipped = origin_explain_skip(
                        start->undo ? "its apply failed, was not confirmed, or was rolled back"
                                    : error->message);
                return fall_back(ret, error);
        }

        /* A disk that is full or read-only does not keep the node from coming up. */
        if (store_begin(sources, config.forced, error) < 0 || store_commit(config.digest, error) < 0) {
                log_warning("Cannot keep the configuration as the last good one: %s", error->message);
                store_abort();
                keep_for_this_boot(sources, config.forced);
        }

        SWAP(*ret, config);
        return 0;
}

int origin_choose(Config *ret, Start *ret_start, char **ret_skipped, Error *error) {
        int r;

        *ret_start = (Start){};
        r = resume(ret, ret_start, ret_skipped, error);
        if (r >= 0)
                return 0;
        if (r != -ENOENT)
                log_warning("Cannot resume the configuration of this boot: %s", error->message);

        r = boot(ret, ret_start, ret_skipped, error);
        ret_start->force = ret->forced;
        return r;
}
