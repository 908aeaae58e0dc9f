/* SPDX-License-Identifier: MIT */

#include <arpa/inet.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/map.h"
#include "rdmactl/format/disguise.h"
#include "rdmactl/format/redact.h"

#define IPOIB_ADDRESS_SIZE 20
#define LONGEST_TOKEN (IPOIB_ADDRESS_SIZE * 3 - 1)
#define LABEL_CHARACTERS ALPHANUMERICS "-"

typedef struct Redactor {
        Arena *arena;
        Disguise disguise;
        Strings hosts, domains; /* as found; the place in the list is the number in the alias */
        Strings versions;
        Map hardware; /* each MAC and GUID that was seen, as bare digits */
        bool rehearsal;
} Redactor;

/* One string on its way through. */
typedef struct Cursor {
        const char *key; /* of the member that holds it */
        const char *start, *at;
        FILE *out;
} Cursor;

static bool key_is_among(const char *key, const char *const *keys) {
        for (; *keys; keys++)
                if (streq(key, *keys))
                        return true;
        return false;
}

#define KEY_IS(key, ...) key_is_among((key), (const char *const[]){ __VA_ARGS__, NULL })

static bool key_holds_version(const char *key) {
        return KEY_IS(key, "kernel", "firmware", "board", "ofed") || strstr(key, "version");
}

/* These hold the kernel's words or ours, even on a host that is named "bond" or "active". */
static bool key_holds_keyword(const char *key) {
        return KEY_IS(key, "link_layer", "link", "state", "physical_state", "type", "kind", "mode", "driver",
                      "soft", "protocol", "roce", "cm_roce", "manage", "bond_mode", "bond_lacp_rate",
                      "bond_xmit_hash_policy", "modules", "providers", "interfaces", "profiles", "lockdown",
                      "manager", "link_managers", "role", "barrier", "step", "works", "numa", "limit",
                      "transparent_hugepages");
}

/* Reads `size` bytes of hexadecimal, with a colon or a dash after every `group` of them. */
static bool hex_parse(const char *s, size_t size, size_t group, uint8_t *ret) {
        if (strlen(s) != size * 2 + size / group - 1)
                return false;

        for (size_t i = 0; i < size; i++, s += 2) {
                if (i > 0 && i % group == 0 && !strchr(":-", *s++))
                        return false;
                if (strspn(s, HEX_DIGITS) < 2)
                        return false;
                ret[i] = (uint8_t) strtoul((char[]){ s[0], s[1], '\0' }, NULL, 16);
        }
        return true;
}

/* In the layout of `model`, which hex_parse() has accepted. */
static void hex_print(FILE *out, const char *model, const uint8_t *bytes) {
        const char *digits = strpbrk(model, "ABCDEF") ? "0123456789ABCDEF" : "0123456789abcdef";

        for (size_t nibble = 0; *model; model++)
                if (strchr(":-", *model))
                        fputc(*model, out);
                else {
                        fputc(digits[bytes[nibble / 2] >> (nibble % 2 ? 0 : 4) & 0xf], out);
                        nibble++;
                }
}

static void remember_hardware(Redactor *r, const uint8_t *bytes, size_t size) {
        char digits[2 * 8 + 1];

        for (size_t i = 0; i < size; i++)
                snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
        if (!map_get(&r->hardware, digits))
                map_add(&r->hardware, arena_strdup(r->arena, digits), r);
}

static void disguise_bytes(Redactor *r, uint8_t *bytes, size_t size) {
        if (size == 6)
                disguise_mac(&r->disguise, bytes);
        else if (size == 8)
                disguise_guid(&r->disguise, bytes);
        else {
                /* The hardware address of IPoIB is a queue pair's number and a GID. */
                uint8_t *gid = bytes + size - sizeof(Address);
                Address address = address_from_raw(AF_INET6, gid);

                disguise_address(&r->disguise, &address);
                memcpy(gid, address.bytes, sizeof(address));
        }
}

static bool replace_hardware(Redactor *r, Cursor *c, const char *token) {
        static const struct {
                size_t size, group;
        } layouts[] = { { 6, 1 }, { 8, 1 }, { 8, 2 }, { 16, 1 }, { 16, 2 }, { IPOIB_ADDRESS_SIZE, 1 } };
        uint8_t bytes[IPOIB_ADDRESS_SIZE];

        FOREACH(layout, layouts, ELEMENTSOF(layouts)) {
                size_t tail = MIN(layout->size, 8);

                if (!hex_parse(token, layout->size, layout->group, bytes))
                        continue;

                remember_hardware(r, bytes + layout->size - tail, tail);
                disguise_bytes(r, bytes, layout->size);
                hex_print(c->out, token, bytes);
                return true;
        }
        return false;
}

/* As in "enx0002c9a1b2c3" and "0x0002c90300a1b2c3". Other numbers of that length are masks and pointers. */
static size_t replace_bare_hardware(Redactor *r, Cursor *c) {
        size_t n = strspn(c->at, HEX_DIGITS);
        char token[2 * 8 + 1] = "";
        uint8_t bytes[8];

        if (n != 12 && n != 16)
                return 0;

        memcpy(token, c->at, n);
        if (!map_get(&r->hardware, token) || !hex_parse(token, n / 2, n / 2, bytes))
                return 0;

        disguise_bytes(r, bytes, n / 2);
        hex_print(c->out, token, bytes);
        return n;
}

static bool follows_word(const Cursor *c, const char *word) {
        const char *end = c->at;
        size_t n = strlen(word);

        while (end > c->start && strchr(" :=-_\"", end[-1]))
                end--;
        return (size_t) (end - c->start) >= n && strncasecmp(end - n, word, n) == 0;
}

/* "5.8-1.0.1.1", but not the end of the range "192.0.2.1-192.0.2.9". */
static bool follows_release(const Cursor *c) {
        unsigned dots = 0;

        if (c->at == c->start || c->at[-1] != '-')
                return false;

        for (const char *p = c->at - 1; p > c->start && strchr(DIGITS ".", p[-1]); p--)
                dots += p[-1] == '.';
        return dots == 1 || dots == 2;
}

/* Four numbers with dots between them can be a version too. */
static bool is_version(const Redactor *r, const Cursor *c, const char *token) {
        const char *end = c->at + strlen(token);

        if (key_holds_version(c->key) || follows_release(c))
                return true;
        if (c->at - c->start >= 2 && c->at[-1] == '.' && ascii_is_alphanumeric(c->at[-2]))
                return true;
        if (end[0] == '.' && ascii_is_digit(end[1]))
                return true;
        if (KEY_IS(c->key, "address", "destination", "gateway", "source"))
                return false;

        FOREACH(version, r->versions.items, r->versions.n)
                if (strlen(*version) >= strlen(token) && startswith(c->at, *version))
                        return true;
        return follows_word(c, "version") || follows_word(c, "firmware") || follows_word(c, "fw_ver");
}

/* The length of the prefix, where the text names a subnet and not an address in it. */
static int subnet_length(const Cursor *c, const Address *address, const char *end) {
        if (end[0] != '/' || !ascii_is_digit(end[1]) || streq(c->key, "address"))
                return -ENOENT;

        unsigned long length = strtoul(end + 1, NULL, 10);
        if (length > address_bits(address))
                return -ENOENT;

        Prefix masked = prefix_masked(address, (uint8_t) length);
        return address_equal(&masked.address, address) ? (int) length : -ENOENT;
}

static bool replace_address(Redactor *r, Cursor *c, const char *token) {
        bool ipv6 = strchr(token, ':');
        Address address;

        if (address_parse(token, &address) < 0 || (!ipv6 && is_version(r, c, token)))
                return false;

        int length = subnet_length(c, &address, c->at + strlen(token));
        if (length < 0 && r->rehearsal)
                disguise_keep_usable(&r->disguise, &address);

        disguise_address(&r->disguise, &address);
        if (length >= 0)
                address = prefix_masked(&address, (uint8_t) length).address;

        fprintf(c->out, "%s%s", ipv6 && address_is_ipv4(&address) ? "::ffff:" : "", ADDRESS_TEXT(&address));
        return true;
}

/* The longest reading wins, so that a GID is not taken for two GUIDs, nor a port for part of an address. */
static size_t replace_number(Redactor *r, Cursor *c) {
        char token[LONGEST_TOKEN + 1] = "";
        size_t n = 0;

        for (; n < LONGEST_TOKEN && c->at[n] && strchr(HEX_DIGITS ":.-", c->at[n]); n++)
                token[n] = c->at[n];

        for (; n > 0; n--) {
                token[n] = '\0';
                if (ascii_is_alphanumeric(c->at[n]))
                        continue;
                if (replace_hardware(r, c, token) || replace_address(r, c, token))
                        return n;
        }
        return 0;
}

static size_t name_number(Redactor *r, Strings *names, const char *name, size_t n) {
        for (size_t i = 0; i < names->n; i++)
                if (strlen(names->items[i]) == n && strncasecmp(names->items[i], name, n) == 0)
                        return i + 1;

        strings_add(r->arena, names, arena_strndup(r->arena, name, n));
        return names->n;
}

/* The length of the longest of the names that stands at `s` as a whole word, or 0. */
static size_t name_at(const Strings *names, const char *s) {
        size_t longest = 0;

        FOREACH(name, names->items, names->n) {
                size_t n = strlen(*name);

                if (strncasecmp(s, *name, n) == 0 && !ascii_is_alphanumeric(s[n]))
                        longest = MAX(longest, n);
        }
        return longest;
}

static size_t replace_name(Redactor *r, Cursor *c) {
        size_t label = strspn(c->at, LABEL_CHARACTERS), n = name_at(&r->domains, c->at);

        if (n > 0 && (memchr(c->at, '.', n) || (c->at > c->start && c->at[-1] == '.'))) {
                fprintf(c->out, "domain%zu.example", name_number(r, &r->domains, c->at, n));
                return n;
        }

        /* Whatever stands before our domain is a neighbour. */
        n = c->at[label] == '.' && name_at(&r->domains, c->at + label + 1) > 0 ? label : 0;
        n = MAX(n, name_at(&r->hosts, c->at));
        if (n > 0)
                fprintf(c->out, "host%zu", name_number(r, &r->hosts, c->at, n));
        return n;
}

/* Writes the replacement for what stands at the cursor and returns its length there, or returns 0. */
static size_t replace(Redactor *r, Cursor *c) {
        if (c->at > c->start && ascii_is_alphanumeric(c->at[-1]))
                return c->at[-1] == 'x' ? replace_bare_hardware(r, c) : 0;

        return replace_number(r, c) ?: replace_bare_hardware(r, c) ?: replace_name(r, c);
}

static const char *redact_text(Redactor *r, const char *key, const char *text) {
        _cleanup_free_ char *result = NULL;
        size_t size;
        Cursor c = { key, text, text, must_have(open_memstream(&result, &size)) };

        while (*c.at) {
                size_t n = replace(r, &c);

                if (n == 0)
                        fputc(*c.at++, c.out);
                c.at += n;
        }
        fclose(c.out);
        return arena_strdup(r->arena, must_have(result));
}

static json_t *redact_value(Redactor *r, const char *key, json_t *value) {
        json_t *copy, *member;
        const char *name;
        size_t i;

        if (key_holds_keyword(key))
                return json_incref(value);

        switch (json_typeof(value)) {
        case JSON_OBJECT:
                copy = json_object();
                json_object_foreach(value, name, member) {
                        /* A plain word is one of the format's own keys. */
                        bool plain = consists_of(name, ALPHANUMERICS "_");

                        json_put(copy, plain ? name : redact_text(r, "", name),
                                 redact_value(r, name, member));
                }
                return copy;
        case JSON_ARRAY:
                copy = json_array();
                json_array_foreach(value, i, member)
                        json_push(copy, redact_value(r, key, member));
                return copy;
        case JSON_STRING:
                if (streq(key, "boot_id"))
                        return json_null();
                return json_text(redact_text(r, key, json_string_value(value)));
        default:
                return json_incref(value);
        }
}

static void learn_host(Redactor *r, const char *name) {
        size_t n = strcspn(name, ".");
        Address address;

        if (n == 0 || strcaseeq(name, "localhost") || address_parse(name, &address) >= 0)
                return;

        name_number(r, &r->hosts, name, n);
        if (name[n] == '.' && name[n + 1] != '\0')
                name_number(r, &r->domains, name + n + 1, strlen(name + n + 1));
}

/* Free text can be read only once the names and versions of the whole are known. */
static void learn(Redactor *r, const char *key, json_t *value) {
        const char *name, *text = json_string_value(value);
        json_t *member;
        size_t i;

        json_object_foreach(value, name, member)
                learn(r, name, member);
        json_array_foreach(value, i, member)
                learn(r, key, member);

        if (isempty(text))
                return;
        if (KEY_IS(key, "hostname", "node", "host", "peer"))
                learn_host(r, text);
        else if (key_holds_version(key))
                strings_add(r->arena, &r->versions, text);
}

json_t *snapshot_redact(json_t *snapshot) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_json_ json_t *original = snapshot;
        Redactor r = {
                .arena = arena,
                .disguise = { .arena = arena },
                .hardware = { .arena = arena, .any_case = true },
        };

        learn(&r, "", original);

        /* A first pass, which is thrown away, meets every address. */
        r.rehearsal = true;
        json_decref(redact_value(&r, "", original));
        r.rehearsal = false;
        return redact_value(&r, "", original);
}
