/* SPDX-License-Identifier: MIT */

#include <fnmatch.h>
#include <glob.h>

#include "base/ascii.h"
#include "base/file.h"
#include "host/ifupdown.h"

#define INTERFACES_FILE "/etc/network/interfaces"
#define IFSTATE_DIRECTORY "/run/network"
#define TEXT_MAX ((size_t) 4 * 1024 * 1024)
#define NESTING_MAX 8
#define BLANKS " \t\r"

/* All the `iface` stanzas of one name. */
typedef struct Stanza {
        const char *name, *file;
        Strings ports; /* of a bond or a bridge */
        const char *master;
} Stanza;

typedef struct Interfaces {
        Host *host;
        Arena *arena;
        Map files, stanzas, claimed;
        Stanza *mappings; /* their names are patterns */
        size_t n_mappings;
        const char **automatic; /* LINK or LINK=STANZA */
        size_t n_automatic;
} Interfaces;

static void read_file(Interfaces *in, const char *path, int depth);

/* Drops comments and blank lines, and joins each line that ends in a backslash to the next. */
static Strings read_lines(Arena *arena, const char *path) {
        _cleanup_free_ char *text = NULL;
        Strings lines = {};

        if (file_read(path, TEXT_MAX, &text, NULL) < 0)
                return lines;

        for (char *rest = text; rest;) {
                char *line = strsep(&rest, "\n");

                if (strchr("#", line[strspn(line, BLANKS)]))
                        continue;

                while (rest && endswith(line, "\\")) {
                        const char *next = strsep(&rest, "\n");

                        memmove(strrchr(line, '\\'), next, strlen(next) + 1);
                }
                *LIST_APPEND(arena, &lines) = arena_strdup(arena, line);
        }
        return lines;
}

static void read_sources(Interfaces *in, const char *from, const char *pattern, bool directories,
                         int depth) {
        _cleanup_(globfree) glob_t found = {};

        if (pattern[0] != '/')
                pattern = arena_printf(in->arena, "%.*s/%s", (int) (strrchr(from, '/') - from), from,
                                       pattern);
        if (glob(directories ? arena_printf(in->arena, "%s/*", pattern) : pattern, 0, NULL, &found) != 0)
                return;

        FOREACH(path, found.gl_pathv, found.gl_pathc)
                if (!directories || consists_of(strrchr(*path, '/') + 1, ALPHANUMERICS "_-"))
                        read_file(in, arena_strdup(in->arena, *path), depth + 1);
}

static Stanza *open_stanza(Interfaces *in, const char *name, const char *file) {
        Stanza *stanza = ARENA_NEW(in->arena, Stanza);

        *stanza = (Stanza){ .name = name, .file = file };
        return map_add(&in->stanzas, name, stanza) ?: stanza;
}

/* Options reach the scripts of other packages as variables, so '-' and '_' are the same in their names. */
static void read_option(Interfaces *in, Stanza *stanza, const char *key, const char *value) {
        if (fnmatch("bond[-_]master", key, 0) == 0)
                stanza->master = value;
        else if (fnmatch("bond[-_]slaves", key, 0) == 0 || fnmatch("bridge[-_]ports", key, 0) == 0 ||
                 streq(key, "slaves"))
                strings_add(in->arena, &stanza->ports, value);
}

static void read_file(Interfaces *in, const char *path, int depth) {
        Stanza *stanza = NULL;

        if (depth > NESTING_MAX || map_add(&in->files, path, path))
                return;

        Strings lines = read_lines(in->arena, path);
        FOREACH(line, lines.items, lines.n) {
                Strings words = strings_split(in->arena, *line, BLANKS);
                const char *key = words.n > 0 ? words.items[0] : "";
                bool automatic = streq(key, "auto") || streq(key, "allow-auto") ||
                                 streq(key, "allow-hotplug");

                if (automatic && words.n == 1 && stanza)
                        *APPEND(in, automatic) = stanza->name;

                for (size_t i = 1; i < words.n; i++)
                        if (automatic)
                                *APPEND(in, automatic) = words.items[i];
                        else if (streq(key, "source") || startswith(key, "source-dir"))
                                read_sources(in, path, words.items[i], !streq(key, "source"), depth);
                        else if (streq(key, "mapping"))
                                *APPEND(in, mappings) = (Stanza){ .name = words.items[i], .file = path };
                        else if (streq(key, "iface") && i == 1)
                                stanza = open_stanza(in, words.items[i], path);
                        else if (stanza)
                                read_option(in, stanza, key, words.items[i]);
        }
}

static const Stanza *find_stanza(const Interfaces *in, const char *name) {
        const Stanza *stanza = map_get(&in->stanzas, name);

        if (!stanza)
                FOREACH(mapping, in->mappings, in->n_mappings)
                        if (fnmatch(mapping->name, name, 0) == 0)
                                return mapping;
        return stanza;
}

/* An alias, such as eth0:1, is an address on its link. */
static void claim(Interfaces *in, const char *name, const char *file) {
        Host *host = in->host;

        name = arena_strndup(host->arena, name, strcspn(name, ":"));
        if (!streq(name, "none") && !map_add(&in->claimed, name, name))
                *APPEND(host, ifupdown) = (NamedValue){ name, arena_strdup(host->arena, file) };
}

/* What `ifup LINK=STANZA` would configure. */
static void follow_ifup(Interfaces *in, const char *link, const Stanza *stanza, int depth) {
        if (!stanza || depth > NESTING_MAX)
                return;

        claim(in, link, stanza->file);
        FOREACH(port, stanza->ports.items, stanza->ports.n)
                claim(in, *port, stanza->file);
        if (stanza->master)
                follow_ifup(in, stanza->master, find_stanza(in, stanza->master), depth + 1);

        /* The parent of a VLAN comes up with it, but is left alone unless it has a stanza of its own. */
        const char *parent = arena_strndup(in->arena, link, strcspn(link, "."));
        if (!streq(parent, link))
                follow_ifup(in, parent, find_stanza(in, parent), depth + 1);
}

/* "/eth*", "mac/52:54:*", or either with "/2" for only the second match. */
static void follow_pattern(Interfaces *in, const char *pattern, const char *logical) {
        Strings parts = strings_split(
                in->arena, pattern[0] == '/' ? arena_printf(in->arena, "name%s", pattern) : pattern, "/");
        uint64_t only = 0, n = 0;

        if (parts.n < 2 || (parts.n > 2 && parse_unsigned(parts.items[2], UINT32_MAX, &only) < 0))
                return;

        FOREACH(link, in->host->links, in->host->n_links) {
                const char *value = streq(parts.items[0], "name")  ? link->name
                                    : streq(parts.items[0], "mac") ? link->mac
                                                                   : NULL;

                if (value && fnmatch(parts.items[1], value, 0) == 0 && (++n == only || only == 0))
                        follow_ifup(in, link->name, find_stanza(in, logical ?: link->name), 0);
        }
}

/* A link that is up stays ifupdown's when its stanza is deleted, as a DHCP client may still be running. */
static void follow_entry(Interfaces *in, const char *entry, bool is_up) {
        const char *link = arena_strndup(in->arena, entry, strcspn(entry, "="));
        const char *logical = startswith(entry + strlen(link), "=");

        if (strchr(link, '/'))
                follow_pattern(in, link, logical);
        else
                follow_ifup(in, link, find_stanza(in, logical ?: link), 0);
        if (is_up)
                claim(in, link, INTERFACES_FILE);
}

void ifupdown_observe(Host *host) {
        /* The interfaces file stays behind when ifupdown is removed. */
        if (!attribute_exists(IFSTATE_DIRECTORY, ".") && !attribute_exists("/sbin", "ifup"))
                return;

        _cleanup_(arena_freep) Arena *arena = arena_new();
        Map empty = { .arena = arena };
        Interfaces in = { .host = host, .arena = arena, .files = empty, .stanzas = empty, .claimed = empty };
        Strings up = read_lines(arena, IFSTATE_DIRECTORY "/ifstate");

        read_file(&in, INTERFACES_FILE, 0);
        FOREACH(entry, in.automatic, in.n_automatic)
                follow_entry(&in, *entry, false);
        FOREACH(entry, up.items, up.n)
                follow_entry(&in, *entry, true);
}
