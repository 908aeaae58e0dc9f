/* SPDX-License-Identifier: MIT */

#include "rdmactl/cli/steps.h"
#include "rdmactl/cli/grid.h"

static void add_note(Grid *grid, const json_t *step) {
        const char *reason = json_get_text(step, "reason") ?: "";
        const char *users = json_to_cell(grid->arena, json_object_get(step, "users"));

        if (json_get_flag(step, "refused"))
                grid_add_coloured(grid, COLOUR_BAD, arena_printf(grid->arena, "refused: %s", reason));
        else if (json_get_flag(step, "waiting"))
                grid_add_coloured(grid, COLOUR_WARN, arena_printf(grid->arena, "waiting: %s", reason));
        else if (users)
                grid_add_coloured(grid, COLOUR_WARN,
                                  arena_printf(grid->arena, "needs --force: disturbs %s", users));
        else
                grid_add(grid, "");
}

void print_steps(Arena *arena, const json_t *result) {
        Grid grid = grid_new(arena, "KIND TARGET FROM TO NOTE");
        const json_t *item;
        size_t i;

        json_array_foreach(json_object_get(result, "steps"), i, item) {
                grid_add_member(&grid, item, "kind");
                grid_add_member(&grid, item, "target");
                grid_add_member(&grid, item, "from");
                grid_add_member(&grid, item, "to");
                add_note(&grid, item);
        }
        grid_print(&grid);

        json_array_foreach(json_object_get(result, "warnings"), i, item) {
                print_coloured(COLOUR_WARN, "warning");
                print_line(": %s", json_string_value(item));
        }
}
