/* SPDX-License-Identifier: MIT */

#include <getopt.h>
#include <stdio.h>

#include "rdmactl/cli/verb.h"

#define SECONDS_MAX (UINT64_C(365) * 24 * 3600)
#define HELP_COLUMN 25

extern const Verb *const __start_rdmactl_verbs[], *const __stop_rdmactl_verbs[];

#define ALL_VERBS (&__start_rdmactl_verbs[0])
#define N_VERBS (__stop_rdmactl_verbs - __start_rdmactl_verbs)

static const char purpose[] = "shows, applies and diagnoses this node's RDMA configuration";
static const char exit_status[] = "0 fine, 1 not fine, 2 wrong usage.";

static const char *const group_titles[] = {
        [GROUP_LOOK] = "Look",
        [GROUP_CONFIGURE] = "Write a configuration",
        [GROUP_CHANGE] = "Change the node",
        [GROUP_APPLICATIONS] = "Run applications",
        [GROUP_DIAGNOSE] = "Diagnose",
};

static const Option common_options[] = {
        { "json", NULL, "Print JSON" },
        { "help", NULL, "Show this help" },
        {},
};

static const Option reading_options[] = {
        { "config", "FILE", "Use this configuration, not the node's" },
        { "from", "SNAPSHOT", "Look at a file from `rdmactl snapshot`, not at this node" },
        {},
};

static const Option program_options[] = { { "version", NULL, "Show the version" }, {} };

typedef struct LongOptions {
        struct option *items;
        size_t n;
} LongOptions;

const Verb *verb_find(const char *name) {
        FOREACH(verb, ALL_VERBS, N_VERBS)
                if (streq((*verb)->name, name))
                        return *verb;
        return NULL;
}

Strings verb_names(Arena *arena) {
        Strings names = {};

        FOREACH(verb, ALL_VERBS, N_VERBS)
                strings_add(arena, &names, (*verb)->name);
        strings_sort(&names);
        return names;
}

Options verb_options(const Verb *verb, Arena *arena) {
        const Option *tables[] = { verb ? verb->options : NULL,
                                   !verb || verb->reads_node ? reading_options : NULL, common_options,
                                   verb ? NULL : program_options };
        Options all = {};

        FOREACH(table, tables, ELEMENTSOF(tables))
                for (const Option *option = *table; option && option->name; option++)
                        *LIST_APPEND(arena, &all) = *option;
        return all;
}

static void add_options(Arena *arena, LongOptions *all, const Option *options) {
        for (; options && options->name; options++)
                *LIST_APPEND(arena, all) = (struct option){ .name = options->name,
                                                            .has_arg = options->argument ? required_argument
                                                                                         : no_argument };
}

/* Until the verb is known, parsing stops at the first operand. */
static int parse_options(Args *args, int argc, char *argv[], Error *error) {
        LongOptions all = {};
        int c, index;

        add_options(args->arena, &all, common_options);
        add_options(args->arena, &all, reading_options);
        add_options(args->arena, &all, args->verb ? args->verb->options : program_options);
        *LIST_APPEND(args->arena, &all) = (struct option){};

        optind = 0;
        while ((c = getopt_long(argc, argv, args->verb ? ":h" : "+:h", all.items, &index)) >= 0) {
                if (c == ':')
                        return usage_error(error, "%s needs a value", argv[optind - 1]);
                if (c == '?')
                        return optopt ? usage_error(error, "unknown option -%c", optopt)
                                      : usage_error(error, "unknown option %s", argv[optind - 1]);

                *APPEND(args, options) = (GivenOption){ c == 'h' ? "help" : all.items[index].name,
                                                        optarg ?: "" };
        }

        args->json = args_flag(args, "json");
        args->help = args_flag(args, "help");
        args->version = args_flag(args, "version");
        args->config = args_text(args, "config");
        args->from = args_text(args, "from");
        return 0;
}

static int check_usage(const Args *args, Error *error) {
        const Verb *verb = args->verb;

        if (!verb->reads_node && (args->config || args->from))
                return usage_error(error,
                                   "%s works on the running daemon, so it takes neither --config nor --from",
                                   verb->name);
        if (args->n_operands > verb->max_operands)
                return usage_error(error, "unexpected \"%s\"", args->operands[verb->max_operands]);
        if (args->n_operands < verb->min_operands)
                return usage_error(error, "%s needs %s", verb->name, verb->operands);
        return 0;
}

int args_parse(Args *args, int argc, char *argv[], Error *error) {
        int r;

        r = parse_options(args, argc, argv, error);
        if (r < 0 || optind == argc)
                return r;

        bool help = streq(argv[optind], "help");
        if (help && ++optind == argc) {
                args->help = true;
                return 0;
        }

        args->verb = verb_find(argv[optind]);
        if (!args->verb)
                return usage_error(error, "unknown verb \"%s\"", argv[optind]);

        argc -= optind;
        argv += optind;
        r = parse_options(args, argc, argv, error);
        if (r < 0)
                return r;

        args->help = args->help || help;
        args->operands = argv + optind;
        args->n_operands = (size_t) (argc - optind);
        return args->help ? 0 : check_usage(args, error);
}

const char *args_text(const Args *args, const char *name) {
        FOREACH_REVERSE(option, args->options, args->n_options)
                if (streq(option->name, name))
                        return option->value;
        return NULL;
}

bool args_flag(const Args *args, const char *name) {
        return args_text(args, name);
}

Strings args_list(const Args *args, const char *name) {
        Strings all = {};

        FOREACH(option, args->options, args->n_options) {
                Strings values = streq(option->name, name) ? strings_split(args->arena, option->value, ", ")
                                                           : (Strings){};

                FOREACH(value, values.items, values.n)
                        strings_add(args->arena, &all, *value);
        }
        return all;
}

int args_seconds(const Args *args, const char *name, uint64_t *seconds, Error *error) {
        const char *text = args_text(args, name);
        uint64_t number;

        if (!text)
                return 0;

        size_t digits = strspn(text, "0123456789");
        const char *unit = text + digits;
        uint64_t factor = isempty(unit) || streq(unit, "s")        ? 1
                          : streq(unit, "m") || streq(unit, "min") ? 60
                          : streq(unit, "h")                       ? 3600
                                                                   : 0;

        if (factor == 0 ||
            parse_unsigned(arena_strndup(args->arena, text, digits), SECONDS_MAX / factor, &number) < 0)
                return usage_error(error, "--%s takes a time such as 90, 90s or 2m, not \"%s\"", name, text);

        *seconds = number * factor;
        return 0;
}

static void print_row(const char *prefix, const char *name, const char *argument, const char *help) {
        int width = printf("  %s%s%s%s", prefix, name, argument ? " " : "", argument ?: "");

        printf("%*s%s\n", MAX(HELP_COLUMN - width, 2), "", help);
}

static void print_options(const Verb *verb, Arena *arena) {
        Options options = verb_options(verb, arena);

        puts("\nOptions:");
        FOREACH(option, options.items, options.n)
                print_row("--", option->name, option->argument, option->help);
}

void help_print_overview(Arena *arena) {
        Strings names = verb_names(arena);

        printf("Usage: rdmactl [OPTIONS] VERB ...\n\nIt %s.\n", purpose);
        for (size_t group = 0; group < ELEMENTSOF(group_titles); group++) {
                printf("\n%s:\n", group_titles[group]);
                FOREACH(name, names.items, names.n) {
                        const Verb *verb = verb_find(*name);

                        if (verb->group == group)
                                print_row("", verb->name, verb->operands, verb->summary);
                }
        }

        print_options(NULL, arena);
        printf("\n`rdmactl VERB --help` says more. Exit status: %s\n", exit_status);
}

void help_print_verb(const Verb *verb, Arena *arena) {
        printf("Usage: rdmactl %s [OPTIONS]%s%s\n\n%s\n", verb->name, verb->operands ? " " : "",
               verb->operands ?: "", verb->description);
        print_options(verb, arena);
}
