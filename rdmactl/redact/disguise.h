/* SPDX-License-Identifier: MIT */
#pragma once

/* A random permutation of addresses that preserves prefixes: two results share as many leading bits as the
 * originals did. Loopback, link-local, multicast and unspecified addresses stay what they are. */

#include "table/address.h"

typedef struct Branch Branch;

/* `(Disguise){ .arena = arena }` is a new one. */
typedef struct Disguise {
        Arena *arena;
        Branch *ipv4, *networks, *identifiers;
} Disguise;

/* These work in place. The low half of an IPv6 address is treated as a GUID, and a MAC as the GUID that is
 * made from it, so a GID still follows from its port's MAC or GUID. */
void disguise_address(Disguise *disguise, Address *address);
void disguise_guid(Disguise *disguise, uint8_t guid[static 8]);
void disguise_mac(Disguise *disguise, uint8_t mac[static 6]);

/* Keeps a host's address from becoming the first or the last of its subnet. Earlier results go stale. */
void disguise_keep_usable(Disguise *disguise, const Address *address);
