/* SPDX-License-Identifier: MIT */
#pragma once

/* The ways to name a port. All come out spelt as the kernel does, so that they can be compared. */

#include "config/reader.h"

/* A group with one of netdev, pci, mac, guid and bond. */
PortMatch read_port(Reader *reader, const Value *value);

/* A string that is a PCI address, a MAC or the name of a link. */
PortMatch read_port_name(Reader *reader, const Value *value);

const char *read_netdev(Reader *reader, const Value *value);
const char *read_pci(Reader *reader, const Value *value);

/* Whether both name a port, and in the same way. Only the node can tell if two ways lead to one port. */
bool port_match_equal(const PortMatch *a, const PortMatch *b);
