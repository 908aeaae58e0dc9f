/* SPDX-License-Identifier: MIT */
#pragma once

/* The values of keys that need no code of their own. */

#include "config/reader.h"
#include "model/keys.h"

/* For a key that has a member. */
int32_t read_number(Reader *reader, const Key *key, const Value *value);

/* Checks the value of a key that has none, and gives the text that it is kept as. */
const char *read_plain(Reader *reader, const Key *key, const Value *value);

/* Checks a group against the rows of its members. */
bool read_key_group(Reader *reader, const Key *keys, const Key *group, const Value *value);

/* Sets a key of the top level in `values`, or each member if it is a group. */
void read_node_value(Reader *reader, const Key *key, const Value *value, Spec *spec);
