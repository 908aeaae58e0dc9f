/* SPDX-License-Identifier: MIT */
#pragma once

/* Bonds and virtual functions, and whether they fit together with one node's networks. */

#include "config/networks.h"

/* Both replace the spec's list if `list` is not NULL. */
void read_bonds(Reader *reader, const Value *list, Spec *spec);
void read_sriov(Reader *reader, const Value *list, Spec *spec);

/* Reads the two lists that are in force on a node into `spec`, without the bonds that only other nodes'
 * networks use. Checks them against the networks that the node has joined, and those against each other. */
bool links_resolve(Reader *reader, const Value *bonds, const Value *sriov, Network *networks,
                   size_t n_networks, Spec *spec);
