/* SPDX-License-Identifier: MIT */
#pragma once

/* Text for people and JSON for programs. Colour appears only on a terminal. */

#include "model/json.h"

typedef enum Colour {
        COLOUR_NONE,
        COLOUR_DIM,
        COLOUR_GOOD,
        COLOUR_WARN,
        COLOUR_BAD,
} Colour;

Colour colour_of_state(const char *state);

/* Control characters become '?': the text may come from someone else's snapshot. */
void print_coloured(Colour colour, const char *text);
void print_line(const char *format, ...) _printf_(1, 2);

/* "SUBJECT is STATE: REASON" */
void print_state(const char *subject, const char *state, const char *reason);

/* Takes over `json`. */
void print_json(json_t *json);

/* A value as one cell of text: NULL for null, a list joined by commas. */
const char *json_to_cell(Arena *arena, const json_t *json);
