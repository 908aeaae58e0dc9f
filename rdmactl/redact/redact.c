/* SPDX-License-Identifier: MIT */

#include <arpa/inet.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/map.h"
#include "rdmactl/redact/anonymizer.h"
#include "rdmactl/redact/redact.h"

#define IPOIB_ADDRESS_SIZE 20
#define LONGEST_TOKEN (IPOIB_ADDRESS_SIZE * 3 - 1)
#define LABEL_CHARACTERS ALPHANUMERICS "-"
#define TERM_SEPARATORS " ,./_-=()"

/* Words of the system's paths, of the files that rdmad writes, and of the configuration. */
#define FIXED_TERMS                                                                                       \
        "etc usr lib local dev sys proc run var opt home root system systemd user security limits conf "  \
        "network NetworkManager service manager match link device unmanaged managed yes infiniband rdma " \
        "rdmad rdmactl memlock unlimited infinity slurm nccl ucx tuned cgroup slice scope auto none nodes roce iwarp net vm kernel"

typedef struct Redactor {
        Arena *arena;
        Anonymizer anonymizer;
        Strings hosts, domains; /* as found; the place in the list is the number in the alias */
        Strings versions, users;
        Map terms;    /* the words that mean something to the kernel or to us */
        Map hardware; /* each MAC and GUID that was seen, as bare digits */
        const RedactPart *parts;
        bool rehearsal;
} Redactor;

/* Where a value is in the snapshot. */
typedef struct Place {
        const char *key;
        const Field *fields; /* of its members */
        TextClass class;
} Place;

/* A position in the string that is being redacted. */
typedef struct Cursor {
        const Place *place;
        const char *start, *at;
        FILE *out;
} Cursor;

static Place place_enter(const Redactor *r, const Place *outer, const char *key) {
        Place place = { key, outer->fields, outer->class };

        for (const Field *field = outer->fields; field && field->key; field++)
                if (streq(field->key, key)) {
                        place.class = field->type == FIELD_ENUM ? TEXT_KEYWORD : field->text;
                        place.fields = field->element ?: outer->fields;
                }
        for (const RedactPart *part = r->parts; part->key; part++)
                if (streq(part->key, key))
                        place.fields = part->fields;
        return place;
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

/* Prints the bytes in the layout of `model`, which hex_parse() has accepted. */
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

static void anonymize_bytes(Redactor *r, uint8_t *bytes, size_t size) {
        if (size == 6)
                anonymize_mac(&r->anonymizer, bytes);
        else if (size == 8)
                anonymize_guid(&r->anonymizer, bytes);
        else {
                /* The hardware address of IPoIB is a queue pair's number and a GID. */
                uint8_t *gid = bytes + size - sizeof(Address);
                Address address = address_from_raw(AF_INET6, gid);

                anonymize_address(&r->anonymizer, &address);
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
                anonymize_bytes(r, bytes, layout->size);
                hex_print(c->out, token, bytes);
                return true;
        }
        return false;
}

static bool follows(const Cursor *c, const char *text) {
        return (size_t) (c->at - c->start) >= strlen(text) && startswith(c->at - strlen(text), text);
}

/* Replaces a MAC or GUID without separators, as in "enx0002c9a1b2c3", but no mask or pointer. */
static size_t replace_bare_hardware(Redactor *r, Cursor *c) {
        size_t n = strspn(c->at, HEX_DIGITS);
        char token[2 * 8 + 1] = "";
        uint8_t bytes[8];

        if (n != 12 && n != 16)
                return 0;

        memcpy(token, c->at, n);
        bool is_known = map_get(&r->hardware, token) || follows(c, "enx") || follows(c, "wlx");
        if (!is_known || !hex_parse(token, n / 2, n / 2, bytes))
                return 0;

        anonymize_bytes(r, bytes, n / 2);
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

/* Whether a release precedes, as in "5.8-1.0.1.1", unlike in the range "192.0.2.1-192.0.2.9". */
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

        if (follows_release(c))
                return true;
        if (c->at - c->start >= 2 && c->at[-1] == '.' && ascii_is_alphanumeric(c->at[-2]))
                return true;
        if (end[0] == '.' && ascii_is_digit(end[1]))
                return true;
        /* An address by itself, perhaps with a length or a port, whatever its key is. */
        if (c->at == c->start && end[strspn(end, DIGITS "/:")] == '\0')
                return false;

        FOREACH(version, r->versions.items, r->versions.n)
                if (strlen(*version) >= strlen(token) && startswith(c->at, *version))
                        return true;
        return follows_word(c, "version") || follows_word(c, "firmware") || follows_word(c, "fw_ver");
}

/* The length of the prefix, where the text names a subnet and not an address in it. */
static int subnet_length(const Cursor *c, const Address *address, const char *end) {
        if (end[0] != '/' || !ascii_is_digit(end[1]) || streq(c->place->key, "address"))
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
                anonymizer_keep_usable(&r->anonymizer, &address);

        anonymize_address(&r->anonymizer, &address);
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

/* An ordinary name identifies no host, and replacing it would damage other uses of the word. */
static bool name_is_ordinary(const Redactor *r, const char *name) {
        return strlen(name) <= 2 || consists_of(name, DIGITS) || map_get(&r->terms, name);
}

/* The length of the longest of the names that stands at `s`, or 0. "gpu7ib" has "gpu7", and "gpu70" not. */
static size_t name_at(const Redactor *r, const Strings *names, const char *s) {
        size_t longest = 0;

        FOREACH(name, names->items, names->n) {
                size_t n = strlen(*name);

                if (strncasecmp(s, *name, n) != 0 || name_is_ordinary(r, *name))
                        continue;
                if (!ascii_is_alphanumeric(s[n]) || (ascii_is_digit(s[n - 1]) && !ascii_is_digit(s[n])))
                        longest = MAX(longest, n);
        }
        return longest;
}

static size_t replace_name(Redactor *r, Cursor *c) {
        size_t label = strspn(c->at, LABEL_CHARACTERS), n = name_at(r, &r->domains, c->at);

        if (n > 0 && (memchr(c->at, '.', n) || follows(c, "."))) {
                fprintf(c->out, "domain%zu.example", name_number(r, &r->domains, c->at, n));
                return n;
        }

        /* Any label before a known domain is a host's name. */
        n = c->at[label] == '.' && name_at(r, &r->domains, c->at + label + 1) > 0 ? label : 0;
        n = MAX(n, name_at(r, &r->hosts, c->at));

        /* "node1/2M" is a pool of hugepages. */
        if (n == 0 || (startswith(c->at, "node") && c->at[n] == '/' && ascii_is_digit(c->at[n + 1])))
                return 0;

        /* A link's name is limited to 15 characters, so the alias must be short. */
        bool is_tight = n < strlen("host1") && c->at[n] != '.' && !strchr(c->start, ' ');
        fprintf(c->out, "%s%zu", is_tight ? "h" : "host", name_number(r, &r->hosts, c->at, n));
        return n;
}

static size_t replace_user(Redactor *r, Cursor *c) {
        size_t n = follows(c, "/home/") ? strcspn(c->at, "/ ") : 0;

        if (n > 0)
                fprintf(c->out, "user%zu", name_number(r, &r->users, c->at, n));
        return n;
}

/* An error in the file quotes it, and so the names of nodes that are nowhere else in a snapshot. */
static size_t replace_quotation(Redactor *r, Cursor *c) {
        size_t n = strcspn(c->at + 1, "\"");

        if (c->at[0] != '"' || c->at[n + 1] != '"' || c->place->class != TEXT_QUOTING)
                return 0;

        const char *quoted = arena_strndup(r->arena, c->at + 1, n);
        fprintf(c->out, "\"%s\"", map_get(&r->terms, quoted) ? quoted : "...");
        return n + 2;
}

/* Writes the replacement for what stands at the cursor and returns its length there, or returns 0. */
static size_t replace(Redactor *r, Cursor *c) {
        if (c->at[0] != '"' && c->at > c->start && ascii_is_alphanumeric(c->at[-1]))
                return c->at[-1] == 'x' ? replace_bare_hardware(r, c) : 0;

        if (c->place->class == TEXT_ADDRESS || c->place->class == TEXT_HARDWARE)
                return replace_number(r, c);

        return replace_quotation(r, c) ?: replace_user(r, c) ?: replace_number(r, c) ?: replace_bare_hardware(r, c) ?: replace_name(r, c);
}

static const char *redact_text(Redactor *r, const Place *place, const char *text) {
        _cleanup_free_ char *result = NULL;
        size_t size;
        Cursor c = { place, text, text, must_have(open_memstream(&result, &size)) };

        while (*c.at) {
                size_t n = replace(r, &c);

                if (n == 0)
                        fputc(*c.at++, c.out);
                c.at += n;
        }
        fclose(c.out);
        return arena_strdup(r->arena, must_have(result));
}

static bool is_host_name(const char *text) {
        Address address;

        return strcspn(text, ".") > 0 && !strcaseeq(text, "localhost") && address_parse(text, &address) < 0;
}

/* Also records the name and its domain, so that they are replaced in other texts too. */
static json_t *host_alias(Redactor *r, const char *name) {
        size_t n = strcspn(name, "."), number = name_number(r, &r->hosts, name, n);

        if (name[n] == '\0' || name[n + 1] == '\0')
                return json_sprintf("host%zu", number);
        return json_sprintf("host%zu.domain%zu.example", number,
                            name_number(r, &r->domains, name + n + 1, strlen(name + n + 1)));
}

/* A name of three or more labels that ends in letters is a host's, unless a term starts or ends it. */
static void learn_foreign_hosts(Redactor *r, const char *text) {
        Strings words = strings_split(r->arena, text, " \t\n\"'(),:;=@[]");

        FOREACH(word, words.items, words.n) {
                const char *name = startswith(*word, "//") ?: *word;
                Strings labels = strings_split(
                        r->arena, name = arena_strndup(r->arena, name, strcspn(name, "/")), ".");

                if (labels.n >= 3 && consists_of(name, LABEL_CHARACTERS ".") &&
                    !strpbrk(labels.items[labels.n - 1], DIGITS) && !map_get(&r->terms, labels.items[0]) &&
                    !map_get(&r->terms, labels.items[labels.n - 1]))
                        json_decref(host_alias(r, strings_join(r->arena, &labels, ".")));
        }
}

static json_t *redact_value(Redactor *r, const Place *place, json_t *value) {
        json_t *copy, *member;
        const char *name;
        size_t i;

        switch (json_typeof(value)) {
        case JSON_OBJECT:
                copy = json_object();
                json_object_foreach(value, name, member) {
                        /* A plain word is one of the format's own keys. */
                        bool plain = consists_of(name, ALPHANUMERICS "_");

                        Place inner = place_enter(r, place, name);

                        json_put(copy, plain ? name : redact_text(r, &(Place){}, name),
                                 redact_value(r, &inner, member));
                }
                return copy;
        case JSON_ARRAY:
                copy = json_array();
                json_array_foreach(value, i, member)
                        json_push(copy, redact_value(r, place, member));
                return copy;
        case JSON_STRING:
                if (place->class == TEXT_SERIAL)
                        return json_null();
                if (place->class == TEXT_KEYWORD || place->class == TEXT_VERSION)
                        return json_incref(value);
                if (place->class == TEXT_HOST && is_host_name(json_string_value(value)))
                        return host_alias(r, json_string_value(value));
                if (r->rehearsal && place->class != TEXT_LABEL)
                        learn_foreign_hosts(r, json_string_value(value));
                return json_text(redact_text(r, place, json_string_value(value)));
        default:
                return json_incref(value);
        }
}

static void learn_terms(Redactor *r, const char *text, const char *separators) {
        Strings words = strings_split(r->arena, text, separators);

        FOREACH(word, words.items, words.n)
                (void) map_add(&r->terms, *word, r);
}

static void learn_text(Redactor *r, TextClass class, const char *text) {
        if (class == TEXT_HOST && is_host_name(text))
                json_decref(host_alias(r, text));
        else if (class == TEXT_VERSION)
                strings_add(r->arena, &r->versions, text);
        else if (class == TEXT_KEYWORD || startswith(text, "/usr/lib"))
                learn_terms(r, text, TERM_SEPARATORS);
        else if (class == TEXT_LABEL)
                learn_terms(r, text, "."); /* no finer: a part of it may be the host's name */
}

/* Free text can be read only once the names, terms and versions of the whole are known. */
static void learn(Redactor *r, const Place *place, json_t *value) {
        const char *name;
        json_t *member;
        size_t i;

        json_object_foreach(value, name, member) {
                if (consists_of(name, ALPHANUMERICS "_"))
                        learn_terms(r, name, "");
                Place inner = place_enter(r, place, name);
                learn(r, &inner, member);
        }
        json_array_foreach(value, i, member)
                learn(r, place, member);

        if (!isempty(json_string_value(value)))
                learn_text(r, place->class, json_string_value(value));
}

json_t *snapshot_redact(json_t *snapshot, const RedactPart *parts) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_json_ json_t *original = snapshot;
        Redactor r = {
                .arena = arena,
                .anonymizer = { .arena = arena },
                .hardware = { .arena = arena, .any_case = true },
                .terms = { .arena = arena, .any_case = true },
                .parts = parts,
        };
        Place top = place_enter(&r, &(Place){}, "");

        learn_terms(&r, FIXED_TERMS, " ");
        learn(&r, &top, original);

        /* A first pass, which is thrown away, meets every address and every foreign host. */
        r.rehearsal = true;
        json_decref(redact_value(&r, &top, original));
        r.rehearsal = false;
        return redact_value(&r, &top, original);
}
