/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/value.h"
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

/* The value in force for one of network_keys, or NULL. */
static inline const Value *network_given(const Network *network, const char *key) {
        return network->given[key_find(network_keys, key) - network_keys];
}
