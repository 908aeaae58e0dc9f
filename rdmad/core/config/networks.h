/* SPDX-License-Identifier: MIT */
#pragma once

/* The "networks" list, and what overrides change in it. */

#include "base/map.h"
#include "config/reader.h"
#include "model/spec.h"

typedef enum NetworkKey {
        NETWORK_NAME,
        NETWORK_LINK,
        NETWORK_SUBNET,
        NETWORK_ADDRESS,
        NETWORK_PORT, /* from here on, an override may change them */
        NETWORK_SOFT,
        NETWORK_MTU,
        NETWORK_VLAN,
        NETWORK_PKEY,
        NETWORK_ROCE,
        NETWORK_DSCP,
        NETWORK_PRIORITY,
        NETWORK_PFC,
        NETWORK_PREFIX,
        NETWORK_GATEWAY,
        NETWORK_ROUTES,
        NETWORK_REQUIRED,
        NETWORK_TAKEOVER,
        NETWORK_MANAGE,
        _NETWORK_KEY_MAX,
} NetworkKey;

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
        const Value *given[_NETWORK_KEY_MAX]; /* the values in force, for errors to point at */
} Network;

typedef struct Networks {
        Network *items;
        size_t n;
        Map by_name;
} Networks;

extern const Words network_key_words;

/* Checks each key by itself and against the link type and subnet, which no override can change. */
bool read_networks(Reader *reader, const Value *list, Networks *ret);

/* A network's index, or -ENOENT after failing with the nearest name. */
int networks_resolve(Reader *reader, const Networks *networks, const char *name, Location at);

/* Applies an override's group for this network. */
void network_override(Reader *reader, Network *network, const Value *group);

/* Once all overrides are applied: checks the keys against each other, and fills in what follows from them.
 */
bool network_complete(Reader *reader, Network *network);
