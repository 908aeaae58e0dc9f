/* SPDX-License-Identifier: MIT */
#pragma once

/* A node's key is PREFIX + "nodes/" + its roles + "/" + its name, in lower case, with the roles in order and
 * joined by commas, or "-" for none. Nodes with the same roles thus share a folder, and to watch a role is
 * to watch the folders that have it. */

#include "model/spec.h"

const char *node_key(const Spec *spec, const Node *node, Arena *arena);

/* The node whose key that is, or NULL. */
const Node *key_find_node(const Spec *spec, const char *key, Arena *arena);

bool node_is_watched(const Spec *spec, const Node *node);

/* Folders that hold every watched node and do not overlap. Each ends in '/'. */
Strings watched_folders(const Spec *spec, Arena *arena);
