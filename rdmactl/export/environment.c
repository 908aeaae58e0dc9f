/* SPDX-License-Identifier: MIT */

#include "rdmactl/export/environment.h"
#include "base/ascii.h"
#include "base/log.h"

/* Any other character is a separator or an operator to some framework, or to a shell. */
#define NAME_CHARACTERS ALPHANUMERICS "._-+@"

void environment_warn(Environment *env, const char *format, ...) {
        strings_add(env->arena, &env->warnings, ARENA_FORMAT(env->arena, format));
}

void environment_log_warnings(const Environment *env) {
        FOREACH(warning, env->warnings.items, env->warnings.n)
                log_warning("%s", *warning);
}

static void add_variable(Environment *env, const char *name, const char *value) {
        if (!isempty(value) && !named_value_find(env->variables, env->n_variables, name))
                *APPEND(env, variables) = (NamedValue){ name, value };
}

/* The user's variable is listed too, so that it reaches a container or a service. */
bool environment_keep(Environment *env, const char *name) {
        add_variable(env, name, getenv(name));
        return getenv(name);
}

void environment_set(Environment *env, const char *name, const char *format, ...) {
        const char *value = ARENA_FORMAT(env->arena, format);

        if (!environment_keep(env, name))
                add_variable(env, name, value);
        else if (!streq(getenv(name), value))
                environment_warn(env, "%s is set already, and stays; rdmad would set it to %s", name, value);
}

static int choose_frameworks(const Args *args, Strings *ret, Error *error) {
        Strings all = {}, usual = {}, named = args_list(args, "for"), chosen = {};

        for (const Framework *framework = frameworks; framework->name; framework++) {
                strings_add(args->arena, &all, framework->name);
                if (!framework->takes_flags)
                        strings_add(args->arena, &usual, framework->name);
        }

        FOREACH(name, named.items, named.n) {
                int i = word_find(&(Words){ all.items, all.n }, *name);

                if (i < 0)
                        return usage_error(error, "--for takes %s, not \"%s\"",
                                           strings_join(args->arena, &all, ", "), *name);
                if (frameworks[i].takes_flags && named.n > 1)
                        return usage_error(error, "%s takes flags, not variables, so it goes alone", *name);
                strings_add(args->arena, &chosen, frameworks[i].name);
        }
        if (chosen.n == 0 && args_flag(args, "for"))
                return usage_error(error, "--for needs a name");

        *ret = chosen.n > 0 ? chosen : usual;
        return 0;
}

static int choose_networks(const Args *args, const Table *table, Strings *ret, Error *error) {
        Strings named = args_list(args, "network");

        if (named.n == 0 && args_flag(args, "network"))
                return usage_error(error, "--network needs a name");

        FOREACH(name, named.items, named.n) {
                const NetworkStatus *status = table_status(table, *name);

                if (!status)
                        return error_set(error, -ENOENT, "this node is on no network called \"%s\"", *name);
                strings_add(args->arena, ret, status->at.network->name);
        }
        return 0;
}

static int check_names(const Attachment *at, Error *error) {
        const char *names[] = { at->port ? at->device->name : NULL, at->netdev };

        FOREACH(name, names, ELEMENTSOF(names))
                if (*name && !consists_of(*name, NAME_CHARACTERS))
                        return error_set(error, -EINVAL,
                                         "%s: the name \"%s\" cannot stand in a list of devices; rename it",
                                         at->network->name, *name);
        return 0;
}

/* A framework takes one GID for each port. */
static void select_network(Environment *env, SelectedNetworks *selection, const Attachment *at,
                           const Resolver *resolver) {
        int network = roster_find_network(resolver->roster, at->network->name);

        FOREACH(selected, selection->items, selection->n)
                if (selected->at->port == at->port) {
                        environment_warn(env, "%s is left out, as %s has its port; --network chooses",
                                         at->network->name, selected->at->network->name);
                        return;
                }

        FOREACH(local, resolver->locals.items, resolver->locals.n)
                if (local->network == network)
                        *LIST_APPEND(env->arena, selection) = (SelectedNetwork){ at, local };
}

static int select_networks(Environment *env, const Table *table, const Strings *named, SelectedNetworks *ret,
                           Error *error) {
        Resolver resolver = table_resolver(table, env->host, env->arena);
        int r;

        FOREACH(status, table->statuses, table->n_statuses) {
                const NetworkSpec *network = status->at.network;
                bool is_named = strings_contain(named, network->name);

                if (named->n > 0 && !is_named && network->link != LINK_IP)
                        continue;

                if (!state_is_usable(status->verdict.state)) {
                        if (named->n > 0 ? is_named : network->required)
                                return error_set(error, -ENETDOWN, "%s is not ready: %s", network->name,
                                                 status->verdict.reason);
                        environment_warn(env, "%s is left out: %s", network->name, status->verdict.reason);
                        continue;
                }

                r = check_names(&status->at, error);
                if (r < 0)
                        return r;

                if (network->link != LINK_IP)
                        select_network(env, ret, &status->at, &resolver);
                else if (!env->bootstrap || is_named)
                        env->bootstrap = status->at.netdev;
        }
        return 0;
}

static int explain_empty_selection(const Environment *env, const Spec *spec, Error *error) {
        if (!spec->self)
                return error_set(error, -ENOENT, "%s", spec->why_no_self);
        if (!spec->configured)
                return error_set(error, -ENOENT,
                                 "no configuration says which ports to use; rdmactl init prints one");

        return error_set(error, -ENETDOWN, "there is no RDMA network to use%s%s",
                         env->warnings.n > 0 ? "; " : "", strings_join(env->arena, &env->warnings, "; "));
}

static bool add_framework(Environment *env, const Framework *framework, const SelectedNetworks *all) {
        SelectedNetworks selection = {};

        FOREACH(selected, all->items, all->n)
                if (framework->speaks_iwarp || selected->local->link != LINK_IWARP)
                        *LIST_APPEND(env->arena, &selection) = *selected;

        if (selection.n > 0)
                framework->add(env, &selection);
        return selection.n > 0;
}

int environment_build(const Args *args, Environment *ret, Error *error) {
        Environment env = { .arena = args->arena, .by_index = args_flag(args, "gid-index") };
        _cleanup_(view_done) View view = {};
        Strings chosen = {}, networks = {};
        SelectedNetworks selection = {};
        int r;

        r = choose_frameworks(args, &chosen, error);
        if (r >= 0)
                r = view_load(&view, args, &(ViewOptions){}, error);
        if (r < 0)
                return r;

        env.host = view.host;
        r = choose_networks(args, &view.report->table, &networks, error);
        if (r >= 0)
                r = select_networks(&env, &view.report->table, &networks, &selection, error);
        if (r < 0)
                return r;
        if (selection.n == 0)
                return explain_empty_selection(&env, view.spec, error);

        for (const Framework *framework = frameworks; framework->name; framework++)
                if (strings_contain(&chosen, framework->name) &&
                    !add_framework(&env, framework, &selection) && args_flag(args, "for"))
                        return error_set(error, -EPROTONOSUPPORT,
                                         "%s cannot use iWARP, and there is nothing else", framework->name);

        env.host = NULL;
        env.bootstrap = NULL;
        *ret = env;
        return 0;
}
