/* SPDX-License-Identifier: MIT */

#include <net/if.h>

#include "base/ascii.h"
#include "config/port.h"

#define PORT_NUMBER_MAX 255

/* Takes from `min` to `max` hexadecimal digits, and the character `then` after them. */
static bool take_hex(const char **p, size_t min, size_t max, char then, unsigned long *ret) {
        size_t n = strspn(*p, HEX_DIGITS);

        if (n < min || n > max || (*p)[n] != then)
                return false;

        *ret = strtoul(*p, NULL, 16);
        *p += n + 1;
        return true;
}

/* lspci leaves out the domain when it is 0. */
static const char *pci_normalize(Arena *arena, const char *s) {
        unsigned long domain = 0, bus, device, function;

        (void) take_hex(&s, 4, 8, ':', &domain);
        if (!take_hex(&s, 2, 2, ':', &bus) || !take_hex(&s, 2, 2, '.', &device) ||
            !take_hex(&s, 1, 1, '\0', &function) || device > 0x1f || function > 7)
                return NULL;

        return arena_printf(arena, "%04lx:%02lx:%02lx.%lx", domain, bus, device, function);
}

/* Writes the digits of `s` as `n_groups` groups of `width`. They may come in groups of 2 or 4, or in one. */
static const char *hex_regroup(Arena *arena, const char *s, size_t n_groups, size_t width) {
        size_t given_width = strspn(s, HEX_DIGITS), n_digits = n_groups * width;
        char *text = arena_alloc(arena, n_digits + n_groups), *out = text;

        if (given_width != 2 && given_width != 4 && given_width != n_digits)
                return NULL;

        for (size_t i = 0; i < n_digits; i++, s++) {
                if (i > 0 && i % given_width == 0) {
                        if (*s != ':' && *s != '-')
                                return NULL;
                        s++;
                }
                if (*s == '\0' || !strchr(HEX_DIGITS, *s))
                        return NULL;

                if (i > 0 && i % width == 0)
                        *out++ = ':';
                *out++ = ascii_lower(*s);
        }
        return *s == '\0' ? text : NULL;
}

static const char *mac_normalize(Arena *arena, const char *s) {
        return hex_regroup(arena, s, 6, 2);
}

static const char *guid_normalize(Arena *arena, const char *s) {
        return hex_regroup(arena, startswith(s, "0x") ?: startswith(s, "0X") ?: s, 4, 4);
}

/* Stricter than the kernel, because the name goes into paths and into other programs' files. */
static const char *netdev_normalize(Arena *arena, const char *s) {
        return name_is_valid(s, IFNAMSIZ - 1) ? arena_strdup(arena, s) : NULL;
}

#define NETDEV_RULE "a link name of up to 15 characters (" NAME_RULE ")"

static const struct {
        const char *(*normalize)(Arena *arena, const char *s);
        const char *rule;
} spellings[] = {
        [PORT_BY_NETDEV] = { netdev_normalize, NETDEV_RULE },
        [PORT_BY_PCI] = { pci_normalize, "a PCI address such as \"0000:18:00.0\"" },
        [PORT_BY_MAC] = { mac_normalize, "a MAC address such as \"02:00:5e:00:53:01\"" },
        [PORT_BY_GUID] = { guid_normalize, "a GUID such as \"0002:c903:00a1:b2c3\"" },
        [PORT_BY_BOND] = { netdev_normalize, NETDEV_RULE },
};

static const char *read_spelling(Reader *reader, const Value *value, PortBy by) {
        if (!value)
                return NULL;

        const char *s = value->type == VALUE_STRING ? spellings[by].normalize(reader->arena, value->string)
                                                    : NULL;
        if (!s)
                reader_fail_expected(reader, value, "%s", spellings[by].rule);
        return s;
}

const char *read_netdev(Reader *reader, const Value *value) {
        return read_spelling(reader, value, PORT_BY_NETDEV);
}

const char *read_pci(Reader *reader, const Value *value) {
        return read_spelling(reader, value, PORT_BY_PCI);
}

PortMatch read_port(Reader *reader, const Value *value) {
        PortMatch port = {};

        if (!read_group(reader, value, WORDS("netdev", "pci", "mac", "guid", "bond", "number")))
                return port;

        /* The group may have other keys too, if they are skipped as those of a later release. */
        const Value *number = value_member(value, "number"), *name = NULL;
        size_t n = 0;
        VALUE_FOREACH(member, value)
                if (word_find(&port_by_words, member->key) > 0 && n++ == 0)
                        name = member;
        if (n != 1) {
                reader_fail(reader, value, "\"port\" needs exactly one of netdev, pci, mac, guid and bond");
                return port;
        }

        port.by = (PortBy) word_find(&port_by_words, name->key);
        port.value = read_spelling(reader, name, port.by);
        port.number = (uint32_t) read_integer(reader, number, 1, PORT_NUMBER_MAX, 0);

        if (number && port.by != PORT_BY_PCI && port.by != PORT_BY_GUID)
                reader_fail(reader, number, "\"number\" goes only with \"pci\" or \"guid\"");
        return port;
}

PortMatch read_port_name(Reader *reader, const Value *value) {
        /* A link name comes first: twelve hexadecimal digits could be a MAC address too. */
        static const PortBy ways[] = { PORT_BY_NETDEV, PORT_BY_PCI, PORT_BY_MAC };
        const char *s = read_string(reader, value);

        if (!s)
                return (PortMatch){};

        FOREACH(by, ways, ELEMENTSOF(ways)) {
                const char *normal = spellings[*by].normalize(reader->arena, s);

                if (normal)
                        return (PortMatch){ .by = *by, .value = normal };
        }

        reader_fail_expected(reader, value, "a PCI address, a MAC address or " NETDEV_RULE);
        return (PortMatch){};
}

bool port_match_equal(const PortMatch *a, const PortMatch *b) {
        return a->by != PORT_BY_ADDRESS && a->by == b->by && a->number == b->number &&
               streq(a->value, b->value);
}
