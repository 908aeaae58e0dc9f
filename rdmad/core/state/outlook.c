/* SPDX-License-Identifier: MIT */

#include "state/outlook.h"

/* Compares texts without parsing: if the other texts are the same, they name the same CSV files. */
static bool etc_has(const Host *host, const Files *in_force) {
        _cleanup_(files_done) Files etc = {};
        const Source *ignored;

        if (store_read_etc(host->node, &etc, NULL) < 0)
                return false;

        for (const Source *source = in_force->sources->first; source; source = source->next)
                if (source->kind == SOURCE_CSV &&
                    sources_get_csv(etc.sources, "", source->path, &ignored, NULL) < 0)
                        return false;

        Copy ours = files_to_copy(in_force), theirs = files_to_copy(&etc);
        return copy_is(&theirs, &ours.edition);
}

static int examine_etc(const Host *host, Arena *arena, Copy *ret, Error *error) {
        _cleanup_(files_done) Files etc = {};
        _cleanup_(spec_freep) Spec *spec = NULL;
        Identity identity = host_identity(host, arena);
        int r;

        r = store_read_etc(host->node, &etc, error);
        if (r >= 0)
                r = config_load(etc.sources, &identity, &spec, error);
        if (r == -EACCES || store_error_is_passing(r))
                return r;

        *ret = r < 0 ? (Copy){ .state = COPY_BROKEN } : files_to_copy(&etc);
        return 0;
}

int outlook_load(const Host *host, const DaemonState *daemon_state, Arena *arena, Outlook *ret) {
        _cleanup_(files_done) Files in_force = {};
        Error invalid;
        Store store;
        Copy etc;
        int r;

        r = store_read_in_force(daemon_state, host->node, &in_force, NULL);
        if (r < 0)
                return r;

        bool differs = !etc_has(host, &in_force);
        if (!differs && !daemon_state->on_trial) {
                *ret = (Outlook){ .next_boot = SLOT_ETC };
                return 0;
        }

        r = examine_etc(host, arena, &etc, &invalid) ?: store_load(host->node, arena, &store, NULL);
        if (r < 0)
                return r;

        Choice choice = choice_for_next_boot(&store, &etc, arena);
        *ret = (Outlook){ differs, choice.source,
                          choice.cause == SKIP_INVALID ? arena_strdup(arena, invalid.message)
                                                       : cause_explain(choice.cause) };
        return 0;
}
