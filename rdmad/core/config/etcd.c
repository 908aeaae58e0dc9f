/* SPDX-License-Identifier: MIT */

/* The configuration is readable by all, under /run too. So it only says where the secrets are, and no
 * message here quotes what might be one. */

#include "config/etcd.h"
#include "base/ascii.h"
#include "base/map.h"
#include "base/utf8.h"

#define ETCD_ENDPOINTS_MAX 16U
#define TEXT_LENGTH_MAX 255U
#define LEASE_MIN 2 /* etcd grants no less */
#define LEASE_MAX 3600
#define LEASE_DEFAULT 30

/* "HOST" or "HOST:PORT", with an IPv6 address in brackets. */
static bool authority_is_valid(const char *s) {
        size_t n = s[0] == '[' ? 1 + strspn(s + 1, HEX_DIGITS ":.") : strspn(s, ALPHANUMERICS "._-");
        uint64_t port;

        if (n == 0 || (s[0] == '[' && (n == 1 || s[n++] != ']')))
                return false;
        return s[n] == '\0' ||
               (s[n] == ':' && parse_unsigned(s + n + 1, UINT16_MAX, &port) >= 0 && port > 0);
}

static const char *read_url(Reader *reader, const Value *entry, Arena *arena) {
        const char *given = read_string(reader, entry);

        if (!given)
                return NULL;
        if (strchr(given, '@')) {
                reader_fail(reader, entry,
                            "a URL cannot hold a user or password; use \"user\" and \"password_file\"");
                return NULL;
        }

        const char *url = arena_strndup(arena, given, strlen(given) - endswith(given, "/"));
        const char *authority = startswith(url, "https://") ?: startswith(url, "http://");
        if (authority && strlen(url) <= TEXT_LENGTH_MAX && authority_is_valid(authority))
                return url;

        reader_fail_expected(reader, entry, "a URL such as \"https://etcd1:2379\"");
        return NULL;
}

static void read_endpoints(Reader *reader, const Value *list, bool needs_tls, Spec *spec) {
        if (!read_list(reader, list, ETCD_ENDPOINTS_MAX))
                return;
        if (value_length(list) == 0)
                reader_fail_expected(reader, list, "a list of URLs");

        VALUE_FOREACH(entry, list) {
                const char *url = read_url(reader, entry, spec->arena);

                if (url && needs_tls && !startswith(url, "https://"))
                        reader_fail_expected(reader, entry,
                                             "an https URL where \"ca\" or \"certificate\" is given");
                *ARENA_APPEND(spec->arena, spec->etcd.endpoints, spec->etcd.n_endpoints) = url;
        }
}

static const char *read_prefix(Reader *reader, const Value *value, const Spec *spec) {
        const char *prefix = read_string(reader, value);

        if (!prefix)
                return arena_printf(spec->arena, "/rdmad/%s/", spec->cluster ?: "default");
        if (!consists_of(prefix, ALPHANUMERICS "._-/") || strlen(prefix) > TEXT_LENGTH_MAX)
                reader_fail_expected(reader, value, "up to %u letters, digits, '.', '_', '-' or '/'",
                                     TEXT_LENGTH_MAX);

        /* Without a final slash, the prefix "/a" would include the keys of "/ab". */
        return arena_printf(spec->arena, "%s%s", prefix, endswith(prefix, "/") ? "" : "/");
}

static const char *read_file_name(Reader *reader, const Value *group, const char *key, Arena *arena) {
        const Value *value = value_member(group, key);

        if (!value)
                return NULL;

        const char *name = value->type == VALUE_STRING ? value->string : "";
        bool is_path = name[0] == '/' && strlen(name) <= TEXT_LENGTH_MAX && utf8_is_printable(name);
        if (!is_path && !name_is_valid(name, NAME_LENGTH_MAX))
                reader_fail(reader, value,
                            "\"%s\" must be an absolute path, or the name of a systemd credential", key);
        return arena_strdup(arena, name);
}

static const char *read_user(Reader *reader, const Value *value, Arena *arena) {
        const char *user = read_string(reader, value);

        if (user && strchr(user, ':'))
                reader_fail(reader, value, "\"user\" cannot hold a password; use \"password_file\"");
        else if (user && (isempty(user) || strlen(user) > TEXT_LENGTH_MAX || !utf8_is_printable(user)))
                reader_fail_expected(reader, value, "the name of an etcd user");
        return arena_strdup(arena, user);
}

static void require_both_or_neither(Reader *reader, const Value *group, const char *a, const char *b) {
        if (value_member(group, a) || value_member(group, b)) {
                (void) read_required(reader, group, a);
                (void) read_required(reader, group, b);
        }
}

void read_etcd(Reader *reader, const Value *group, Spec *spec) {
        const Value *password = value_member(group, "password");
        EtcdSpec *etcd = &spec->etcd;

        if (password)
                reader_fail(
                        reader, password,
                        "every user can read the configuration; put the password in a \"password_file\"");
        if (!read_group(reader, group,
                        WORDS("endpoints", "prefix", "lease", "watch", "ca", "certificate", "key", "user",
                              "password_file")))
                return;

        etcd->prefix = read_prefix(reader, value_member(group, "prefix"), spec);
        etcd->lease = (uint32_t) read_integer(reader, value_member(group, "lease"), LEASE_MIN, LEASE_MAX,
                                              LEASE_DEFAULT);
        etcd->ca = read_file_name(reader, group, "ca", spec->arena);
        etcd->certificate = read_file_name(reader, group, "certificate", spec->arena);
        etcd->key = read_file_name(reader, group, "key", spec->arena);
        etcd->user = read_user(reader, value_member(group, "user"), spec->arena);
        etcd->password_file = read_file_name(reader, group, "password_file", spec->arena);

        read_endpoints(reader, read_required(reader, group, "endpoints"), etcd->ca || etcd->certificate,
                       spec);
        require_both_or_neither(reader, group, "certificate", "key");
        require_both_or_neither(reader, group, "user", "password_file");
}

void read_etcd_watch(Reader *reader, const Value *group, Spec *spec) {
        const Value *list = value_member(group, "watch");

        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->etcd.watch_is_limited = true;
        spec->etcd.watch = (Strings){};
        VALUE_FOREACH(entry, list) {
                const char *role = read_name(reader, entry);

                if (role)
                        strings_add(reader->arena, &spec->etcd.watch, role);
        }
}

static void check_roles(Reader *reader, const Value *group, const Map *known, const Strings *names) {
        VALUE_FOREACH(entry, value_member(group, "watch")) {
                Nearest nearest = { .typed = read_string(reader, entry) };

                if (reader->failed || map_get(known, nearest.typed))
                        continue;

                nearest_offer_words(&nearest, &(Words){ names->items, names->n });
                reader_fail_unknown(reader, entry->at, "role", nearest, NULL);
        }
}

bool check_etcd_watches(Reader *reader, const Value *document, const Roster *roster) {
        const Value *etcd = value_member(document, "etcd");
        Map known = { .arena = reader->arena, .any_case = true };
        Strings names = {};

        for (uint32_t i = 0; etcd && i < roster->n_nodes; i++)
                PACKED_FOREACH(role, roster_string(roster, roster->nodes[i].roles))
                        if (!map_add(&known, role, role))
                                *LIST_APPEND(reader->arena, &names) = role;

        check_roles(reader, etcd, &known, &names);

        VALUE_FOREACH(override, value_member(document, "overrides")) {
                const Value *group = value_member(override, "etcd");

                if (group && !etcd)
                        return reader_fail(reader, group,
                                           "there is no \"etcd\" at the top level to override");
                if (read_group(reader, group, WORDS("watch")))
                        check_roles(reader, group, &known, &names);
        }
        return !reader->failed;
}
