/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "rdmactl/cli/grid.h"

#define GAP 2

Grid grid_new(Arena *arena, const char *headings) {
        Grid grid = { .arena = arena, .headings = strings_split(arena, headings, " ") };

        FOREACH(heading, grid.headings.items, grid.headings.n)
                grid_add_coloured(&grid, COLOUR_DIM, *heading);
        return grid;
}

void grid_add_coloured(Grid *grid, Colour colour, const char *text) {
        *APPEND(grid, cells) = (Cell){ arena_strdup(grid->arena, text), colour };
}

void grid_add(Grid *grid, const char *text) {
        grid_add_coloured(grid, COLOUR_NONE, text);
}

void grid_add_state(Grid *grid, const char *state) {
        grid_add_coloured(grid, colour_of_state(state), state);
}

void grid_add_member(Grid *grid, const json_t *object, const char *key) {
        grid_add(grid, json_to_cell(grid->arena, json_object_get(object, key)));
}

void grid_add_port(Grid *grid, const json_t *object) {
        const char *device = json_get_text(object, "device");

        grid_add(grid, device ? arena_printf(grid->arena, "%s/%lld", device, json_get_number(object, "port"))
                              : NULL);
}

/* The width in characters, not in bytes. */
static size_t cell_width(const Cell *cell) {
        size_t width = 0;

        for (const char *p = cell->text ?: "-"; *p; p++)
                width += (*p & 0xc0) != 0x80;
        return width;
}

/* 0 for a column that is left out. */
static size_t column_width(const Grid *grid, size_t column) {
        bool used = false;
        size_t width = 0;

        for (size_t i = column; i < grid->n_cells; i += grid->headings.n) {
                width = MAX(width, cell_width(&grid->cells[i]));
                used = used || (i != column && !isempty(grid->cells[i].text));
        }
        return used ? width : 0;
}

void grid_print(const Grid *grid) {
        size_t n = grid->headings.n;
        size_t *widths = arena_alloc(grid->arena, n * sizeof(size_t));

        for (size_t column = 0; column < n; column++)
                widths[column] = column_width(grid, column);

        for (const Cell *row = grid->cells; grid->n_cells > n && row < grid->cells + grid->n_cells;
             row += n) {
                size_t padding = 0;

                for (size_t column = 0; column < n; column++) {
                        if (widths[column] == 0)
                                continue;

                        if (cell_width(&row[column]) > 0) {
                                printf("%*s", (int) TAKE(padding, 0), "");
                                print_coloured(row[column].colour, row[column].text ?: "-");
                        }
                        padding += widths[column] - cell_width(&row[column]) + GAP;
                }
                putchar('\n');
        }
}
