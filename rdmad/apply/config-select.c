/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "apply/config-select.h"
#include "base/log.h"

void config_done(Config *config) {
        spec_free(config->spec);
        sources_free(config->sources);
        free(config->node);
        *config = (Config){};
}

ShortText config_digest(const Config *config) {
        ShortText t;

        snprintf(t.text, sizeof(t.text), "%016" PRIx64, config->copy.edition.digest);
        return t;
}

static const char *config_row(const Config *config) {
        const Spec *spec = config->spec;

        return spec->configured && spec->self ? roster_string(&spec->roster, spec->self->name) : NULL;
}

uint64_t config_hash(const Config *config) {
        const char *row = config_row(config) ?: "";

        return hash_bytes(config->copy.edition.digest ^ config->copy.edition.node, row, strlen(row));
}

static Files config_files(const Config *config) {
        return (Files){ .sources = config->sources, .forced = config->copy.forced };
}

char *config_select_explain_skip(const char *why) {
        return xasprintf(CONFIG_FILE " is not in force: %s; mend it and run rdmactl apply", why);
}

static Identity identify(const Host *host, const char *name, Arena *arena) {
        Identity identity = host_identity(host, arena);

        identity.name = isempty(name) ? NULL : name;
        return identity;
}

/* Takes the sources out of `files` if it succeeds. `row` is the one to take, or NULL to find it. */
static int load(const Host *host, Files *files, const char *row, Config *ret, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Identity identity = identify(host, row ?: files->sources->node, arena);
        Spec *spec;
        int r;

        r = config_load(files->sources, &identity, &spec, error);
        if (r < 0)
                return r;

        *ret = (Config){ spec, files_to_copy(files), .node = xstrdup(files->sources->node) };
        ret->sources = TAKE_PTR(files->sources);
        sources_set_owner(ret->sources, ret->node, config_row(ret));
        return 0;
}

static int blame_files(int r) {
        return r >= 0 || store_error_is_passing(r) ? r : -EINVAL;
}

static int load_etc(const Host *host, const Store *store, Config *ret, Error *error) {
        _cleanup_(files_done) Files files = {};
        int r;

        r = store_read_etc(host->node, &files, error);
        if (r >= 0)
                r = load(host, &files, NULL, ret, error);
        if (r >= 0)
                ret->copy.forced = choice_inherits_force(store, &ret->copy.edition);
        return blame_files(r);
}

int config_select_load_etc(const Host *host, Config *ret, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Store store;

        return store_load(host->node, arena, &store, error) ?: load_etc(host, &store, ret, error);
}

bool config_select_etc_has(const Host *host, const Config *config) {
        _cleanup_(config_done) Config etc = {};
        Error error;

        return config_select_load_etc(host, &etc, &error) >= 0 && copy_is(&etc.copy, &config->copy.edition);
}

int config_select_load_earlier(const Host *host, Config *ret, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(files_done) Files files = {};
        Store store;
        int r;

        r = store_load(host->node, arena, &store, error);
        if (r >= 0)
                r = store_read(choice_for_rollback(&store), host->node, &files, error);
        if (r >= 0)
                r = load(host, &files, NULL, ret, error);
        return r == -ENOENT ? r : blame_files(r);
}

static int prepare(Event event, const Config *config, Arena *arena, Choice *ret, Error *error) {
        Store store;
        int r;

        r = store_load(config->node, arena, &store, error);
        if (r >= 0)
                *ret = choice_make(&store, event, &config->copy, arena);
        return r;
}

int config_select_record(Event event, Config *config, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Files files = config_files(config);
        Choice choice;
        int r = 0;

        if (event == EVENT_TRY || event == EVENT_REFUSE)
                r = store_keep_old_name(&files, error);
        if (r >= 0)
                r = prepare(event, config, arena, &choice, error);
        if (r >= 0)
                r = store_carry_out(&choice, &files, error);
        if (r >= 0 && (event == EVENT_COMMIT || event == EVENT_ROLLBACK))
                sources_free(TAKE_PTR(config->sources));
        return r;
}

int config_select_check_room(Event event, const Config *config, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Files files = config_files(config);
        Choice choice;

        return prepare(event, config, arena, &choice, error) ?: store_check_room(&choice, &files, error);
}

/* Reads the texts back from a stored copy, for a Config that has freed its own. */
static int recall(const Config *config, Files *ret, Error *error) {
        static const Slot slots[] = { SLOT_CURRENT, SLOT_LAST_GOOD };

        FOREACH(slot, slots, ELEMENTSOF(slots)) {
                _cleanup_(files_done) Files files = {};

                if (store_read(*slot, config->node, &files, error) < 0 ||
                    sources_digest(files.sources) != config->copy.edition.digest)
                        continue;

                *ret = (Files){ .sources = TAKE_PTR(files.sources), .forced = config->copy.forced };
                sources_set_owner(ret->sources, config->node, config_row(config));
                return 0;
        }
        return error_set(error, -ENODATA,
                         "every copy of the configuration in force is lost; rdmactl apply stores one");
}

/* A copy that the first release wrote does not name its node, so it is written again. */
static bool slot_is_right(Slot slot, const Config *config) {
        _cleanup_(files_done) Files files = {};

        if (store_read(slot, config->node, &files, NULL) < 0 || files.of_old)
                return false;

        Copy copy = files_to_copy(&files);
        return copy_is(&copy, &config->copy.edition) && streq(files.sources->row, config_row(config));
}

int config_select_mend(Slot slot, const Config *config, Error *error) {
        _cleanup_(files_done) Files recalled = {};
        Files files = config_files(config);

        if (slot_is_right(slot, config))
                return 0;
        if (config->sources)
                return store_put(slot, &files, error);
        return recall(config, &recalled, error) ?: store_put(slot, &recalled, error);
}

static bool finds_row(const Host *host, const Spec *spec, const char *name) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Identity identity = identify(host, name, arena);
        const Node *self;

        return identity_find_row(&identity, &spec->roster, &self, NULL) >= 0;
}

/* A disk that is full or read-only does not keep the node from coming up. */
static void keep_if_possible(const Choice *choice, Config *config) {
        Files files = config_files(config);
        Error error;

        if (store_carry_out(choice, &files, &error) < 0)
                log_warning("Cannot keep the configuration as the last good one: %s", error.message);
}

int config_select_find_row(const Host *host, const Config *config, Config *ret) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(config_done) Config found = {};
        _cleanup_(files_done) Files files = {};
        bool renamed = !finds_row(host, config->spec, config->node);
        Choice choice = {};
        Error error;

        if ((renamed && !finds_row(host, config->spec, host->node)) || recall(config, &files, &error) < 0)
                return -ENOENT;
        if (renamed)
                sources_set_owner(files.sources, host->node ?: "", NULL);

        if (load(host, &files, NULL, &found, &error) < 0 ||
            (renamed &&
             (prepare(EVENT_ADOPT, &found, arena, &choice, &error) < 0 || choice.source != SLOT_ETC)))
                return -ENOENT;

        keep_if_possible(&choice, &found);
        found.of_old = config->of_old;
        SWAP(*ret, found);
        return 0;
}

/* Within a boot the node keeps its row, even if its name or addresses have changed since. */
static int load_slot(const Host *host, const Store *store, Slot slot, const DaemonState *daemon_state,
                     Config *ret, Error *error) {
        _cleanup_(files_done) Files files = {};
        int r;

        r = store_read(slot, host->node, &files, error);
        if (r < 0)
                return r;

        const char *row = slot == SLOT_LAST_GOOD ? NULL : files.sources->row;
        if (!row && store->has_run && !daemon_state->on_trial)
                row = daemon_state->node;
        return load(host, &files, row, ret, error);
}

static void take_name(const Host *host, const Store *store, Arena *arena) {
        _cleanup_(files_done) Files name = { .sources = sources_new_from_text(CONFIG_FILE, "") };
        Error error;

        sources_set_owner(name.sources, host->node ?: "", NULL);

        Copy copy = files_to_copy(&name);
        Choice choice = choice_make(store, EVENT_NAME, &copy, arena);
        (void) store_carry_out(&choice, &name, &error);
}

static char *explain_choice(const Host *host, const Choice *choice, const Config *config,
                            const DaemonState *daemon_state, const Error *invalid) {
        if (choice->cause != SKIP_NONE)
                return config_select_explain_skip(
                        choice->cause == SKIP_INVALID ? invalid->message : cause_explain(choice->cause));
        if (choice->undo && !config_select_etc_has(host, config))
                return config_select_explain_skip("rdmad stopped before its apply was committed");

        /* After a trial, the saved state may describe either the old file or the tried one. */
        return daemon_state->skipped && !choice->undo && choice->source != SLOT_TRIAL
                       ? xstrdup(daemon_state->skipped)
                       : NULL;
}

static void compare_with_last_good(Config *config) {
        _cleanup_(files_done) Files good = {};

        if (store_read(SLOT_LAST_GOOD, config->node, &good, NULL) < 0 ||
            sources_digest(good.sources) != config->copy.edition.digest)
                return;

        config->of_old = good.of_old;
        sources_free(TAKE_PTR(config->sources));
}

int config_select_at_start(const Host *host, Config *ret, Start *ret_start, char **ret_skipped,
                           Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_(config_done) Config config = {};
        Error invalid = {};
        Choice choice;
        Store store;
        DaemonState daemon_state;
        int r;

        r = store_load(host->node, arena, &store, error);
        if (r >= 0 && !store.has_run) {
                take_name(host, &store, arena);
                r = store_load(host->node, arena, &store, error);
        }
        if (r < 0)
                return r;

        r = store.has_run ? 0 : load_etc(host, &store, &config, &invalid);
        if (store_error_is_passing(r))
                return error_set(error, r, "%s", invalid.message);

        Copy etc = config.copy;
        daemon_state_load(arena, &daemon_state);

        /* A copy that does not load is ruled out. The last resort is the empty configuration. */
        while ((choice = choice_make(&store, EVENT_START, &etc, arena)).source != SLOT_ETC) {
                config_done(&config);
                r = load_slot(host, &store, choice.source, &daemon_state, &config, error);
                if (r >= 0)
                        break;
                if (store_error_is_passing(r) || choice.source == SLOT_NONE)
                        return r;

                log_warning("Cannot use a stored configuration: %s", error->message);
                store.copies[choice.source].state = COPY_BROKEN;
        }

        keep_if_possible(&choice, &config);
        compare_with_last_good(&config);

        *ret_start = (Start){ choice.force, choice.undo };
        *ret_skipped = explain_choice(host, &choice, &config, &daemon_state, &invalid);
        SWAP(*ret, config);
        return 0;
}
