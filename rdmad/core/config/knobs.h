/* SPDX-License-Identifier: MIT */
#pragma once

/* Settings by name, which rdmad passes on without knowing them: firmware knobs, and in part sysctls. */

#include "config/networks.h"

/* Splits the string "NAME=VALUE". */
bool read_assignment(Reader *reader, const Value *value, const char *example, NamedValue *ret);

/* A knob may be repeated, but only with the same value. */
void knobs_add(Reader *reader, const Value *value, const NamedValue *knob, NamedValue **knobs,
               size_t *n_knobs);

/* Replaces the spec's list if `list` is not NULL. */
void read_firmware(Reader *reader, const Value *list, const Networks *networks, Spec *spec);
