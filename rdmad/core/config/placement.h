/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/networks.h"

/* Checks one node's endpoint against the network's prefix and gateway, and works out the node's gateway.
 * The error has no file and line: the caller knows where the address was written. */
int network_place(const Network *network, const Endpoint *endpoint, Address *ret_gateway, Error *error);
