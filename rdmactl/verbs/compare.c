/* SPDX-License-Identifier: MIT */

#include <limits.h>
#include <stdio.h>

#include "rdmactl/cli/grid.h"
#include "rdmactl/fabric/comparison.h"
#include "rdmactl/fabric/fold.h"

static size_t count_differing(const ComparedFields *fields) {
        return SUM(size_t, field, fields->items, fields->n, field->differs);
}

static size_t count_present(const Comparison *comparison) {
        return SUM(size_t, member, comparison->members, comparison->n_members, !member->why_missing);
}

static void add_rows(Grid *grid, const ComparedField *field) {
        FOREACH(group, field->groups, field->n_groups) {
                bool is_first = group == field->groups;
                Colour colour = group->odd ? COLOUR_BAD : COLOUR_NONE;

                grid_add(grid, is_first ? field->name : "");
                grid_add(grid, is_first ? field->network : "");
                grid_add_coloured(grid, colour, group->value ?: "unknown");
                grid_add_coloured(grid, colour, names_fold(grid->arena, &group->nodes));
                grid_add_coloured(grid, colour, group->odd ? "odd" : "");
        }
}

static void print_text(const Comparison *comparison, const ComparedFields *fields, bool all) {
        Grid grid = grid_new(comparison->arena, "FACT NETWORK VALUE NODES NOTE");
        size_t n_present = count_present(comparison), n_differing = count_differing(fields);
        ComparedField missing = comparison_missing(comparison);

        if (n_present < 2)
                print_line("There is nothing to compare: fewer than 2 nodes are known (from %s).",
                           comparison->source);
        else if (n_differing == 0)
                print_line("%zu nodes agree on all that is known of them (from %s).", n_present,
                           comparison->source);
        else
                print_line("%zu nodes differ in %zu of %zu facts (from %s).", n_present, n_differing,
                           fields->n, comparison->source);

        FOREACH(group, missing.groups, missing.n_groups)
                print_line("Missing %s: %s", names_fold(comparison->arena, &group->nodes), group->value);

        FOREACH(field, fields->items, fields->n)
                if (field->differs || all)
                        add_rows(&grid, field);
        if (n_differing > 0 || all)
                putchar('\n');
        grid_print(&grid);
}

static json_t *field_to_json(const ComparedField *field) {
        json_t *groups = JSON_LIST(group, field->groups, field->n_groups,
                                   json_pack("{sososb}", "value", json_text(group->value), "nodes",
                                             json_strings(&group->nodes), "odd", group->odd));

        return json_pack("{sososbso}", "fact", json_text(field->name), "network", json_text(field->network),
                         "differs", field->differs, "groups", groups);
}

static json_t *comparison_to_json(const Comparison *comparison, const ComparedFields *fields) {
        json_t *nodes = json_array(), *list = json_array(), *missing = json_array();

        FOREACH(member, comparison->members, comparison->n_members)
                if (member->why_missing)
                        json_push(missing, json_pack("{soso}", "node", json_text(member->name), "reason",
                                                     json_text(member->why_missing)));
                else
                        json_push(nodes, json_text(member->name));
        FOREACH(field, fields->items, fields->n)
                json_push(list, field_to_json(field));

        return json_pack("{sssososo}", "source", comparison->source, "nodes", nodes, "facts", list,
                         "missing", missing);
}

static int gather_summaries(const Args *args, View *view, Comparison *ret, Error *error) {
        Selection selection = { .role = args_text(args, "role") };
        int r;

        if (args->from)
                return usage_error(error, "give snapshots as operands, not with --from");
        if (args->n_operands == 1)
                return usage_error(error, "it takes two snapshots or more to compare");
        if (args->n_operands > 0 && selection.role)
                return usage_error(error, "--role does not apply to snapshots");
        if (args->n_operands > 0)
                return comparison_of_snapshots(args, ret, error);

        r = view_load(view, args, &(ViewOptions){ .flags = OBSERVE_PKEYS }, error);
        return r < 0 ? r : comparison_of_cluster(view, &selection, args->arena, ret, error);
}

static int compare_run(const Args *args, Error *error) {
        _cleanup_(view_done) View view = {};
        Comparison comparison = {};
        int r;

        r = gather_summaries(args, &view, &comparison, error);
        if (r < 0)
                return r;

        ComparedFields fields = comparison_fields(&comparison);
        if (args->json)
                print_json(comparison_to_json(&comparison, &fields));
        else
                print_text(&comparison, &fields, args_flag(args, "all"));

        bool is_whole = count_present(&comparison) == comparison.n_members;
        return is_whole && count_differing(&fields) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

DEFINE_VERB(compare) = {
        .name = "compare",
        .group = GROUP_DIAGNOSE,
        .operands = "[SNAPSHOT...]",
        .summary = "Find the nodes that differ from the rest",
        .description =
                "Groups the nodes by configuration, kernel, rdma-core and limits, and on each network by MTU,\n"
                "GID types, traffic class and firmware. The facts come from etcd, else from probes; or from the\n"
                "snapshots given. The exit status is 1 if a node differs or is missing.",
        .options = OPTIONS({ "role", "ROLE", "Only the nodes with this role" },
                           { "all", NULL, "Also show what all agree on" }),
        .max_operands = UINT_MAX,
        .reads_node = true,
        .run = compare_run,
};
