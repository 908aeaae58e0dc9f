/* SPDX-License-Identifier: MIT */

#include <unistd.h>

#include "rdmactl/cli/preview.h"

/* Programs compile ids in, so a row that is put into the middle of the list can break them. */
static void warn_of_moved_ids(View *view) {
        _cleanup_(spec_freep) Spec *old = NULL;
        const Roster *roster = &view->spec->roster;
        const Node *first = NULL, *was = NULL;
        size_t n = 0;
        Error error;

        if (!view->spec->configured ||
            spec_load(NULL, &(Identity){ .hostname = view->host->hostname }, &old, &error) < 0 ||
            !old->configured)
                return;

        FOREACH(node, roster->nodes, roster->n_nodes) {
                const Node *before = roster_find_name(&old->roster, roster_string(roster, node->name));

                if (before && before->id != node->id && n++ == 0) {
                        first = node;
                        was = before;
                }
        }

        if (first)
                strings_addf(
                        view->plan->arena, &view->plan->warnings,
                        "%zu id%s would move, first that of %s from %u to %u; add rows at the end, and keep old ones with retired = true",
                        n, plural(n), roster_string(roster, first->name), was->id, first->id);
}

/* Only root can query the cards. Other users see what the daemon last read. */
static bool read_firmware(const View *view) {
        bool asked = false;

        FOREACH(kind, kinds, n_kinds) {
                Attempt *attempts = NULL;
                size_t n = 0;

                FOREACH(step, view->plan->steps, view->plan->n_steps)
                        if (step->kind == *kind && step->unread)
                                *ARENA_APPEND(view->plan->arena, attempts,
                                              n) = (Attempt){ .kind = *kind, .target = step->target };
                if (n > 0) {
                        (*kind)->read(view->host, attempts, n);
                        asked = true;
                }
        }
        return asked;
}

int preview_load(View *view, const Args *args, const char *path, Error *error) {
        int r;

        r = view_load(view, args, &(ViewOptions){ .file = path }, error);
        if (r >= 0 && view->daemon_runs && geteuid() == 0 && read_firmware(view))
                r = view_refresh(view, args, 0, error);
        if (r < 0)
                return r;

        if (!spec_is_active(view->spec))
                strings_add(view->plan->arena, &view->plan->warnings,
                            view->spec->why_no_self ?: NOT_CONFIGURED);
        if (!args->from)
                warn_of_moved_ids(view);
        return 0;
}

json_t *preview_to_json(const Plan *plan) {
        return JSON_OF({ "steps", JSON_LIST(step, plan->steps, plan->n_steps, step_to_json(step)) },
                       { "warnings", json_strings(&plan->warnings) });
}
