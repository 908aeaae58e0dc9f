/* SPDX-License-Identifier: MIT */
#pragma once

/* The "networks" list, and what overrides change in it. */

#include "base/map.h"
#include "config/network.h"
#include "config/reader.h"

typedef struct Networks {
        Network *items;
        size_t n;
        Map by_name;
} Networks;

/* Checks each key by itself and against the link type and subnet, which no override can change. */
bool read_networks(Reader *reader, const Value *list, Networks *ret);

/* A network's index, or -ENOENT after failing with the nearest name. */
int networks_resolve(Reader *reader, const Networks *networks, const char *name, Location at);

/* Applies an override's group for this network. */
void network_override(Reader *reader, Network *network, const Value *group);

/* Once all overrides are applied, checks the keys against each other and derives the rest. */
bool network_complete(Reader *reader, Network *network);
