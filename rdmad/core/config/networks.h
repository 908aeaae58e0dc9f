/* SPDX-License-Identifier: MIT */
#pragma once

/* The "networks" list, and what overrides change in it. */

#include "base/map.h"
#include "config/reader.h"
#include "model/keys.h"

typedef enum GatewayRule {
        GATEWAY_NONE,
        GATEWAY_PEER,
        GATEWAY_FIRST,
        GATEWAY_LAST,
        GATEWAY_GIVEN, /* in NetworkSpec.gateway */
} GatewayRule;

/* A network on its way to a NetworkSpec. */
typedef struct Network {
        NetworkSpec spec;
        GatewayRule gateway_rule;
        const Value *given[KEYS_MAX]; /* the values in force, in the order of network_keys */
} Network;

typedef struct Networks {
        Network *items;
        size_t n;
        Map by_name;
} Networks;

/* The value in force for one of network_keys, or NULL. */
const Value *network_given(const Network *network, const char *key);

/* Checks the value of a plain key that has no member, and sets it in `values` as text. */
void read_named_value(Reader *reader, const Key *key, const Value *value, NamedValue **values, size_t *n);

/* Checks each key by itself and against the link type and subnet, which no override can change. */
bool read_networks(Reader *reader, const Value *list, Networks *ret);

/* A network's index, or -ENOENT after failing with the nearest name. */
int networks_resolve(Reader *reader, const Networks *networks, const char *name, Location at);

/* Applies an override's group for this network. */
void network_override(Reader *reader, Network *network, const Value *group);

/* Once all overrides are applied, checks the keys against each other and derives the rest. */
bool network_complete(Reader *reader, Network *network);
