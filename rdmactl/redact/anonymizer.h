/* SPDX-License-Identifier: MIT */
#pragma once

/* A random permutation of addresses that preserves prefixes: two results share as many leading bits as the
 * originals did. Loopback, link-local, multicast and unspecified addresses stay what they are. */

#include "table/address.h"

typedef struct Branch Branch;

/* `(Anonymizer){ .arena = arena }` is a new one. */
typedef struct Anonymizer {
        Arena *arena;
        Branch *ipv4, *networks, *identifiers;
} Anonymizer;

/* These work in place. The low half of an IPv6 address is treated as a GUID, and a MAC as the GUID that is
 * made from it, so a GID still follows from its port's MAC or GUID. */
void anonymize_address(Anonymizer *anonymizer, Address *address);
void anonymize_guid(Anonymizer *anonymizer, uint8_t guid[static 8]);
void anonymize_mac(Anonymizer *anonymizer, uint8_t mac[static 6]);

/* Keeps a host's address from becoming the first or the last of its subnet. Earlier results go stale. */
void anonymizer_keep_usable(Anonymizer *anonymizer, const Address *address);
