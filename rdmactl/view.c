/* SPDX-License-Identifier: MIT */

#include <signal.h>

#include "bringup/peers-file.h"
#include "bringup/store.h"
#include "model/host-json.h"
#include "rdmactl/view.h"

int args_config_file(const Args *args, const char **ret, Error *error) {
        if (args->n_operands > 0 && args->config)
                return usage_error(error, "give the file once, not also with --config");

        *ret = args->n_operands > 0 ? args->operands[0] : args->config ?: CONFIG_FILE;
        return 0;
}

static int read_sources(const char *path, const Notes *notes, Sources **ret, Error *error) {
        int r = -ENOENT;

        if (!path && notes->on_trial)
                r = sources_restore(STORE_TRIAL, ret, NULL, error);
        if (!path && r == -ENOENT)
                r = sources_restore(STORE_CURRENT, ret, NULL, error);
        if (r == -ENOENT)
                r = sources_read(path ?: CONFIG_FILE, ret, error);
        if (r != -ENOENT || (path && !streq(path, CONFIG_FILE)))
                return r;

        *ret = sources_new_empty();
        return 0;
}

int spec_load(const char *path, const Identity *identity, Spec **ret, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(sources_freep) Sources *sources = NULL;
        Notes notes;
        int r;

        notes_load(arena, &notes);
        r = read_sources(path, &notes, &sources, error);
        return r < 0 ? r : config_load(sources, identity, ret, error);
}

static int load_spec(View *view, const char *path, bool lenient, Error *error) {
        _cleanup_(sources_freep) Sources *none = sources_new_empty();
        Identity identity = host_identity(view->host, view->host->arena);
        int r;

        identity.name = view->notes.node ?: identity.name;
        r = spec_load(path, &identity, &view->spec, error);
        return r < 0 && lenient && !path ? config_load(none, &identity, &view->spec, error) : r;
}

bool view_uses_etcd(const View *view) {
        return view->daemon_runs && view->notes.pid > 0 && view->spec->etcd.n_endpoints > 0;
}

static void view_judge(View *view, Plan *plan) {
        plan_free(view->plan);
        view->plan = plan;
        view->report = report_build(view->spec, view->host, view->plan, view->ledger, &view->notes);

        /* With no daemon, what it once learned may be of any age. */
        if (view_uses_etcd(view))
                view->report = report_with_peers(view->report, peers_load(&view->spec->roster, plan->arena),
                                                 plan->arena);
}

/* Takes `begun`, which is from host_observe_identity(). */
static int finish_observing(View *view, const Args *args, const ViewOptions *options, Host *begun,
                            Error *error) {
        Interest interest = plan_interest(view->spec, view->ledger, args->arena);
        _cleanup_(host_freep) Host *host = begun, *earlier = NULL;
        Error ignored;
        int r;

        if (host_load(HOST_FILE, &earlier, &ignored) >= 0)
                interest.earlier = earlier;
        interest.hasty = options->hasty && view->daemon_runs;
        interest.extras = (interest.extras | options->extras) & ~(unsigned) EXTRA_CM;
        r = host_observe_rest(&interest, &host, error);
        if (r < 0)
                return r;

        SWAP(view->host, host);
        ledger_follow_renames(view->ledger, view->host);
        view_judge(view, plan_build_live(view->spec, view->host, view->ledger));
        return 0;
}

int view_refresh(View *view, const Args *args, unsigned extras, Error *error) {
        Host *begun = NULL;
        int r;

        r = host_observe_identity(&begun, error);
        return r < 0 ? r : finish_observing(view, args, &(ViewOptions){ .extras = extras }, begun, error);
}

static int load_live(View *view, const Args *args, const char *path, const ViewOptions *options,
                     Error *error) {
        int r;

        notes_load(args->arena, &view->notes);
        view->daemon_runs = view->notes.pid > 0 && (kill((pid_t) view->notes.pid, 0) == 0 || errno == EPERM);
        if (path)
                view->notes = (Notes){};

        r = host_observe_identity(&view->host, error);
        if (r >= 0)
                r = load_spec(view, path, options->lenient, error);
        if (r < 0)
                return r;

        /* The daemon reports a ledger that cannot be read. Without one there is just nothing to put back. */
        (void) ledger_load(view->ledger, false, error);
        (void) ledger_load(view->ledger, true, error);
        return finish_observing(view, args, options, TAKE_PTR(view->host), error);
}

int view_load(View *view, const Args *args, const ViewOptions *options, Error *error) {
        const char *path = args->config ?: options->file;
        int r;

        view->ledger = ledger_new();
        if (!args->from)
                return load_live(view, args, path, options, error);

        r = host_load(streq(args->from, "-") ? "/dev/stdin" : args->from, &view->host, error);
        if (r >= 0)
                r = load_spec(view, path, options->lenient, error);
        if (r >= 0)
                view_judge(view, plan_build(view->spec, view->host, view->ledger));
        return r;
}

void view_done(View *view) {
        plan_free(view->plan);
        ledger_free(view->ledger);
        host_free(view->host);
        spec_free(view->spec);
}
