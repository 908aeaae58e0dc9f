/* SPDX-License-Identifier: MIT */
#pragma once

/* An aligned table. Cells are added row by row. A column with nothing in it is left out. */

#include "rdmactl/cli/output.h"

typedef struct Cell {
        const char *text;
        Colour colour;
} Cell;

typedef struct Grid {
        Arena *arena;
        Strings headings;
        Cell *cells;
        size_t n_cells;
} Grid;

/* `headings` has the column titles, separated by blanks. */
Grid grid_new(Arena *arena, const char *headings);

/* NULL is unknown, and shows as "-". The text is copied. */
void grid_add(Grid *grid, const char *text);
void grid_add_coloured(Grid *grid, Colour colour, const char *text);
void grid_add_state(Grid *grid, const char *state);
void grid_add_member(Grid *grid, const json_t *object, const char *key);
/* "mlx5_0/1", from "device" and "port". */
void grid_add_port(Grid *grid, const json_t *object);

void grid_print(const Grid *grid);
