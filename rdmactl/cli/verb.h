/* SPDX-License-Identifier: MIT */
#pragma once

/* A verb, and its command line. */

#include "base/error.h"
#include "base/text.h"

#define EXIT_USAGE 2

typedef struct Option {
        const char *name;
        const char *argument; /* its name in the help; NULL for a flag */
        const char *help;
} Option;

typedef struct Options {
        Option *items;
        size_t n;
} Options;

typedef struct Args Args;

// clang-format off
#define OPTIONS(...) (const Option[]){ __VA_ARGS__, {} }
// clang-format on

typedef enum VerbGroup {
        GROUP_LOOK,
        GROUP_CONFIGURE,
        GROUP_CHANGE,
        GROUP_APPLICATIONS,
        GROUP_DIAGNOSE,
} VerbGroup;

typedef struct Verb {
        const char *name;
        VerbGroup group;
        const char *operands; /* for the help: "[FILE]" */
        const char *summary;
        const char *description;
        const Option *options; /* ends with an empty one */
        unsigned min_operands, max_operands;
        bool reads_node; /* it takes --config and --from */
        /* For completion: the words that its FORMAT or --format takes, and NULL past the last. */
        const char *(*format_at)(size_t index);

        /* Gives an exit status, or a negative errno with `error` set. -EDOM means wrong usage. */
        int (*run)(const Args *args, Error *error);
} Verb;

/* The linker gathers the verbs, so that each is wholly in its own file. man/from_verbs.py makes rdmactl(1)
 * of these definitions. */
#define DEFINE_VERB(name)                                                       \
        static const Verb name##_verb;                                          \
        static const Verb *const name##_entry                                   \
                __attribute__((used, section("rdmactl_verbs"))) = &name##_verb; \
        static const Verb name##_verb

const Verb *verb_find(const char *name);
Strings verb_names(Arena *arena); /* sorted */
/* All options of the verb, in the order of its help. With NULL, those allowed before a verb. */
Options verb_options(const Verb *verb, Arena *arena);

typedef struct GivenOption {
        const char *name, *value;
} GivenOption;

struct Args {
        Arena *arena;
        const Verb *verb;
        bool json, help, version;
        const char *config, *from;

        GivenOption *options;
        size_t n_options;
        char **operands; /* ends with NULL */
        size_t n_operands;
};

#define usage_error(error, ...) error_set((error), -EDOM, __VA_ARGS__)

/* Fills in `args`, which has its arena. Without a verb, Args.verb is NULL. */
int args_parse(Args *args, int argc, char *argv[], Error *error);

/* The last value given, or NULL. */
const char *args_text(const Args *args, const char *name);
bool args_flag(const Args *args, const char *name);
/* Every value given, with lists split at their commas. */
Strings args_list(const Args *args, const char *name);
/* "90", "90s", "2m" or "1h". Leaves `seconds` alone if the option is not given. */
int args_seconds(const Args *args, const char *name, uint64_t *seconds, Error *error);

void help_print_overview(Arena *arena);
void help_print_verb(const Verb *verb, Arena *arena);
