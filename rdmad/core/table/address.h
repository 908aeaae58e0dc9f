/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/socket.h>

#include "base/text.h"

/* An IP address or a GID. IPv4 is held as ::ffff:a.b.c.d, so an address and its RoCE GID are the same
 * bytes. All zero means "none". */
typedef struct Address {
        uint8_t bytes[16];
} Address;

typedef struct Prefix {
        Address address;
        uint8_t length; /* as written: up to 32 for IPv4, 128 for IPv6 */
} Prefix;

static inline bool address_equal(const Address *a, const Address *b) {
        return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

static inline bool address_is_set(const Address *a) {
        return !address_equal(a, &(Address){});
}

bool address_is_ipv4(const Address *a);
bool address_is_link_local(const Address *a); /* fe80::/10 */
int address_family(const Address *a);
uint8_t address_bits(const Address *a);

/* Makes an Address of the kernel's 4 or 16 bytes. */
Address address_from_raw(int family, const void *raw);
const void *address_raw(const Address *a);

/* Takes IPv4, IPv6 and GIDs. */
int address_parse(const char *s, Address *ret);

/* The texts live to the end of the enclosing expression. A GID is eight groups of four digits. */
ShortText address_to_text(const Address *a);
ShortText gid_to_text(const Address *gid);
ShortText prefix_to_text(const Prefix *p);
#define ADDRESS_TEXT(a) (address_to_text(a).text)
#define GID_TEXT(gid) (gid_to_text(gid).text)
#define PREFIX_TEXT(p) (prefix_to_text(p).text)

/* The low half of a GID, as sysfs prints a GUID: "0002:c903:00a1:b2c3". */
ShortText gid_to_guid_text(const Address *gid);
#define GUID_TEXT(gid) (gid_to_guid_text(gid).text)

/* "ADDRESS/LENGTH". Host bits are kept. */
int prefix_parse(const char *s, Prefix *ret);
Prefix prefix_masked(const Address *a, uint8_t length);
bool prefix_equal(const Prefix *a, const Prefix *b);
bool prefix_contains(const Prefix *p, const Address *a);
bool prefix_overlaps(const Prefix *a, const Prefix *b);

/* The lowest and the highest address that a host can have. */
void prefix_host_range(const Prefix *p, Address *ret_first, Address *ret_last);
