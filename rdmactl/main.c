/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "base/log.h"
#include "rdmactl/cli/output.h"
#include "rdmactl/cli/verb.h"
#include "rdmactl/completion/complete.h"

static int run(Args *args, int argc, char *argv[], Error *error) {
        int r;

        /* What follows is a command line that is still being typed. */
        if (argc > 1 && streq(argv[1], "--complete")) {
                completion_print(args->arena, argv + 2, (size_t) argc - 2);
                return EXIT_SUCCESS;
        }

        r = args_parse(args, argc, argv, error);
        if (r < 0)
                return r;

        if (args->version)
                puts("rdmactl " VERSION);
        else if (args->help && args->verb)
                help_print_verb(args->verb, args->arena);
        else if (args->help)
                help_print_overview(args->arena);
        else
                r = (args->verb ?: verb_find("status"))->run(args, error);

        if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
                return error_set(error, negative_errno(), "cannot write the output: %m");
        return r;
}

int main(int argc, char *argv[]) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Args args = { .arena = arena };
        Error error;
        int r;

        log_open();

        r = run(&args, argc, argv, &error);
        if (r >= 0)
                return r;

        if (args.json)
                print_json(json_pack("{so}", "error", json_text(error.message)));
        if (r != -EDOM) {
                log_error("%s", error.message);
                return EXIT_FAILURE;
        }

        log_error("%s; see rdmactl %s%s--help", error.message, args.verb ? args.verb->name : "",
                  args.verb ? " " : "");
        return EXIT_USAGE;
}
