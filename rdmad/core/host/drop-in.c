/* SPDX-License-Identifier: MIT */

#include <libgen.h>

#include "base/file.h"
#include "host/drop-in.h"

#define DROP_IN_MAX ((size_t) 64 * 1024)

static void read_drop_in(Host *host, const char *path) {
        _cleanup_free_ char *text = NULL;

        if (file_read(path, DROP_IN_MAX, &text, NULL) >= 0)
                *APPEND(host, drop_ins) = (NamedValue){ path, arena_strdup(host->arena, text) };
}

static void read_link_drop_ins(Host *host, const char *directory) {
        Strings names = directory_list(host->arena, directory);

        FOREACH(name, names.items, names.n)
                if (startswith(*name, DROP_IN_FIRST) || startswith(*name, DROP_IN_LAST))
                        read_drop_in(host, arena_printf(host->arena, "%s/%s", directory, *name));
}

void drop_ins_observe(Host *host) {
        Strings units = directory_list(host->arena, DROP_IN_UNITS);

        read_drop_in(host, DROP_IN_LIMITS);
        read_drop_in(host, DROP_IN_SYSTEM);
        read_drop_in(host, DROP_IN_USER);
        read_drop_in(host, DROP_IN_MODPROBE);
        FOREACH(name, units.items, units.n)
                if (endswith(*name, ".d"))
                        read_drop_in(host,
                                     arena_printf(host->arena, DROP_IN_UNITS "/%s/" DROP_IN_NAME, *name));

        read_link_drop_ins(host, DROP_IN_NETWORKD);
        read_link_drop_ins(host, DROP_IN_NM);
}

int drop_in_set(const char *path, const char *text, Error *error) {
        int r;

        r = text ? file_replace_text(path, text) : file_remove(path);
        if (r < 0)
                return error_set(error, r, "cannot %s %s: %m", text ? "write" : "remove", path);

        /* A unit's drop-in directory is removed with its last file. */
        if (!text && startswith(path, DROP_IN_UNITS "/")) {
                _cleanup_free_ char *copy = xstrdup(path);

                (void) rmdir(dirname(copy));
        }
        return 0;
}
