/* SPDX-License-Identifier: MIT */

#include "rdmactl/cli/output.h"
#include "rdmactl/cli/preview.h"
#include "rdmactl/cli/steps.h"

static int plan_run(const Args *args, Error *error) {
        _cleanup_(view_done) View view = {};
        _cleanup_json_ json_t *json = NULL;
        const char *path;
        int r;

        r = args_config_file(args, &path, error);
        if (r >= 0)
                r = preview_load(&view, args, path, error);
        if (r < 0)
                return r;

        json = preview_to_json(view.plan);
        if (args->json)
                print_json(TAKE_PTR(json));
        else {
                if (view.plan->n_steps == 0)
                        print_line("Nothing to do.");
                print_steps(args->arena, json);
        }
        return plan_check(view.plan, true, error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

DEFINE_VERB(plan) = {
        .name = "plan",
        .group = GROUP_CONFIGURE,
        .operands = "[FILE]",
        .summary = "Show what apply would change",
        .description =
                "Compares FILE, or " CONFIG_FILE ", with this node, and lists the steps in the order that\n"
                "apply would take them. It changes nothing, and exits with 1 if a step would be refused.\n"
                "One that only needs --force does not count; `rdmactl apply --dry-run` exits as apply would.",
        .max_operands = 1,
        .reads_node = true,
        .run = plan_run,
};
