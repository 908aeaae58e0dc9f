/* SPDX-License-Identifier: MIT */

#include <sys/random.h>

#include "rdmactl/redact/anonymizer.h"

/* A tree of the prefixes seen so far. Each decides at random whether the bit after it is inverted. There is
 * no key to search for: only the tree can reverse it, and that ends with the process. */
struct Branch {
        bool invert;
        Branch *next[2];
};

/* A bit pattern at `start` that is preserved, and that no other value may get. '?' matches either bit. */
typedef struct Pin {
        unsigned start;
        const char *bits;
} Pin;

#define ZEROS_16 "0000000000000000"
#define ZEROS_64 ZEROS_16 ZEROS_16 ZEROS_16 ZEROS_16

static const Pin ipv4_pins[] = {
        { 0, "00000000" ZEROS_16 "00000000" },
        { 0, "01111111" ZEROS_16 "00000001" },
        { 0, "1010100111111110" }, /* 169.254.0.0/16 */
        { 0, "1110" },             /* multicast */
        { 0, "11111111111111111111111111111111" },
        { 30, "??" }, /* which end of a /30 or /31 it is */
        {},
};

static const Pin network_pins[] = {
        { 0, ZEROS_64 },
        { 0, "1111111010000000" ZEROS_16 ZEROS_16 ZEROS_16 }, /* fe80::/64 */
        { 0, "11111111" },                                    /* multicast */
        {},
};

static const Pin identifier_pins[] = {
        { 0, ZEROS_64 },
        { 6, "??" },                /* the local and the group bit of a MAC */
        { 24, "1111111111111110" }, /* the ff:fe of one that is made from a MAC */
        { 63, "?" },                /* which end of a /127 it is */
        {},
};

static bool bit_at(const uint8_t *bytes, unsigned i) {
        return bytes[i / 8] & (0x80 >> (i % 8));
}

static bool pin_holds(const Pin *pin, const uint8_t *bytes, unsigned bit) {
        if (bit < pin->start || bit >= pin->start + strlen(pin->bits))
                return false;

        for (unsigned i = pin->start; i < bit; i++)
                if (pin->bits[i - pin->start] == (bit_at(bytes, i) ? '0' : '1'))
                        return false;
        return true;
}

static bool toss_coin(void) {
        uint8_t byte;

        /* Going on without randomness would publish the original addresses. */
        if (getentropy(&byte, sizeof(byte)) < 0)
                abort();
        return byte & 1;
}

static Branch *branch_new(Arena *arena, const Pin *pins, const uint8_t *bytes, unsigned bit) {
        Branch *branch = ARENA_NEW(arena, Branch);

        for (const Pin *pin = pins; pin->bits; pin++)
                if (pin_holds(pin, bytes, bit))
                        return branch;

        branch->invert = toss_coin();
        return branch;
}

static void permute(Arena *arena, Branch **tree, const Pin *pins, uint8_t *bytes, size_t size) {
        uint8_t original[8];

        assert(size <= sizeof(original));
        memcpy(original, bytes, size);

        for (unsigned bit = 0; bit < size * 8; bit++) {
                if (!*tree)
                        *tree = branch_new(arena, pins, original, bit);
                if ((*tree)->invert)
                        bytes[bit / 8] ^= 0x80 >> (bit % 8);
                tree = &(*tree)->next[bit_at(original, bit)];
        }
}

void anonymizer_keep_usable(Anonymizer *anonymizer, const Address *address) {
        const uint8_t *bytes = address_raw(address);
        Branch **tree = &anonymizer->ipv4;
        Address copy = *address;
        unsigned bit = 30;

        if (!address_is_ipv4(address))
                return;

        /* The last bit that differs from the very last has to go on differing. */
        while (bit > 0 && bit_at(bytes, bit) == bit_at(bytes, 31))
                bit--;

        anonymize_address(anonymizer, &copy);
        for (unsigned i = 0; i < bit; i++)
                tree = &(*tree)->next[bit_at(bytes, i)];
        (*tree)->invert = false;
}

void anonymize_guid(Anonymizer *anonymizer, uint8_t guid[static 8]) {
        permute(anonymizer->arena, &anonymizer->identifiers, identifier_pins, guid, 8);
}

void anonymize_mac(Anonymizer *anonymizer, uint8_t mac[static 6]) {
        uint8_t guid[8] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };

        if (memcmp(mac, "\0\0\0\0\0\0", 6) == 0 || memcmp(mac, "\xff\xff\xff\xff\xff\xff", 6) == 0)
                return;

        anonymize_guid(anonymizer, guid);
        guid[0] ^= 2;
        memcpy(mac, guid, 3);
        memcpy(mac + 3, guid + 5, 3);
}

void anonymize_address(Anonymizer *anonymizer, Address *address) {
        if (address_is_ipv4(address)) {
                permute(anonymizer->arena, &anonymizer->ipv4, ipv4_pins, address->bytes + 12, 4);
                return;
        }

        permute(anonymizer->arena, &anonymizer->networks, network_pins, address->bytes, 8);
        anonymize_guid(anonymizer, address->bytes + 8);
}
