/* SPDX-License-Identifier: MIT */

#include <arpa/inet.h>
#include <stdio.h>

#include "table/address.h"

#define IPV4_OFFSET 12

static const Address ipv4_mapped = { .bytes = { [10] = 0xff, [11] = 0xff } };

bool address_is_ipv4(const Address *a) {
        return memcmp(a->bytes, ipv4_mapped.bytes, IPV4_OFFSET) == 0;
}

bool address_is_link_local(const Address *a) {
        return a->bytes[0] == 0xfe && (a->bytes[1] & 0xc0) == 0x80;
}

int address_family(const Address *a) {
        return address_is_ipv4(a) ? AF_INET : AF_INET6;
}

uint8_t address_bits(const Address *a) {
        return address_is_ipv4(a) ? 32 : 128;
}

Address address_from_raw(int family, const void *raw) {
        size_t offset = family == AF_INET ? IPV4_OFFSET : 0;
        Address a = ipv4_mapped;

        memcpy(a.bytes + offset, raw, sizeof(a.bytes) - offset);
        return a;
}

const void *address_raw(const Address *a) {
        return a->bytes + (address_is_ipv4(a) ? IPV4_OFFSET : 0);
}

int address_parse(const char *s, Address *ret) {
        int family = strchr(s, ':') ? AF_INET6 : AF_INET;
        struct in6_addr raw;

        if (inet_pton(family, s, &raw) != 1)
                return -EINVAL;

        *ret = address_from_raw(family, &raw);
        return 0;
}

/* Avoids inet_ntop(), whose sprintf() shows in the time of a GetNode. */
static void write_ipv4(const uint8_t *bytes, char *p) {
        for (size_t i = 0; i < 4; i++) {
                if (bytes[i] >= 100)
                        *p++ = (char) ('0' + bytes[i] / 100);
                if (bytes[i] >= 10)
                        *p++ = (char) ('0' + bytes[i] / 10 % 10);
                *p++ = (char) ('0' + bytes[i] % 10);
                *p++ = i < 3 ? '.' : '\0';
        }
}

ShortText address_to_text(const Address *a) {
        ShortText t;

        if (address_is_ipv4(a))
                write_ipv4(address_raw(a), t.text);
        else
                inet_ntop(AF_INET6, a->bytes, t.text, sizeof(t.text));
        return t;
}

static ShortText groups_to_text(const uint8_t *bytes, size_t size) {
        static const char digits[] = "0123456789abcdef";
        ShortText t;
        char *p = t.text;

        for (size_t i = 0; i < size; i++) {
                if (i > 0 && i % 2 == 0)
                        *p++ = ':';
                *p++ = digits[bytes[i] >> 4];
                *p++ = digits[bytes[i] & 0xf];
        }
        *p = '\0';
        return t;
}

ShortText gid_to_text(const Address *gid) {
        return groups_to_text(gid->bytes, 16);
}

ShortText gid_to_guid_text(const Address *gid) {
        return groups_to_text(gid->bytes + 8, 8);
}

ShortText prefix_to_text(const Prefix *p) {
        ShortText t = address_to_text(&p->address);
        size_t n = strlen(t.text);

        snprintf(t.text + n, sizeof(t.text) - n, "/%u", p->length);
        return t;
}

int prefix_parse(const char *s, Prefix *ret) {
        const char *slash = strchr(s, '/');
        char text[INET6_ADDRSTRLEN] = "";
        Address address;
        uint64_t length;

        if (!slash || (size_t) (slash - s) >= sizeof(text))
                return -EINVAL;

        memcpy(text, s, (size_t) (slash - s));
        if (address_parse(text, &address) < 0 ||
            parse_unsigned(slash + 1, address_bits(&address), &length) < 0)
                return -EINVAL;

        *ret = (Prefix){ address, (uint8_t) length };
        return 0;
}

Prefix prefix_masked(const Address *a, uint8_t length) {
        Prefix p = { *a, length };

        for (unsigned bit = 128U - address_bits(a) + length; bit < 128; bit = (bit | 7) + 1)
                p.address.bytes[bit / 8] &= (uint8_t) (0xff00 >> (bit % 8));
        return p;
}

bool prefix_equal(const Prefix *a, const Prefix *b) {
        return a->length == b->length && address_equal(&a->address, &b->address);
}

bool prefix_contains(const Prefix *p, const Address *a) {
        unsigned bits = MIN(128U - address_bits(a) + p->length, 128U), whole = bits / 8;

        return address_is_ipv4(a) == address_is_ipv4(&p->address) &&
               memcmp(a->bytes, p->address.bytes, whole) == 0 &&
               (bits % 8 == 0 || (a->bytes[whole] ^ p->address.bytes[whole]) >> (8 - bits % 8) == 0);
}

bool prefix_overlaps(const Prefix *a, const Prefix *b) {
        return a->length <= b->length ? prefix_contains(a, &b->address) : prefix_contains(b, &a->address);
}

void prefix_host_range(const Prefix *p, Address *ret_first, Address *ret_last) {
        unsigned host_bits = address_bits(&p->address) - p->length;

        *ret_first = *ret_last = prefix_masked(&p->address, p->length).address;
        for (unsigned bit = 0; bit < host_bits; bit += 8)
                ret_last->bytes[15 - bit / 8] |= (uint8_t) ((1U << MIN(host_bits - bit, 8U)) - 1);

        /* A point-to-point link uses both its addresses (RFC 3021, RFC 6164), and IPv6 has no broadcast. */
        if (host_bits > 1) {
                ret_first->bytes[15]++;
                if (address_is_ipv4(&p->address))
                        ret_last->bytes[15]--;
        }
}
