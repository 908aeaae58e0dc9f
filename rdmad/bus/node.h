/* SPDX-License-Identifier: MIT */
#pragma once

#include "ipc/json.h"
#include "model/table.h"

/* Appends what table_node_to_json() gives. For a peer it builds no tree, which would take longer than the
 * rest of a GetNode. */
int bus_append_node(sd_bus_message *message, const Table *table, const Node *node);
