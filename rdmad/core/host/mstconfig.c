/* SPDX-License-Identifier: MIT */

#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "host/mstconfig.h"
#include "model/card.h"

#define CACHE_DIRECTORY RUN_DIRECTORY "/firmware"
#define OUTPUT_MAX ((size_t) 4 * 1024 * 1024)

/* Returns mstconfig's exit status. */
static int mstconfig_run(const Host *host, Arena *arena, const char *request, const char **ret_output,
                         Error *error) {
        struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = MSTCONFIG_SOCKET };
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        _cleanup_free_ char *output = NULL;
        int r;

        if (host->lockdown && !streq(host->lockdown, "none") &&
            !strings_contain(&host->modules, "mstflint_access"))
                return error_set(
                        error, -EPERM,
                        "the kernel is locked down (%s), so mstconfig cannot reach the card without the signed mstflint_access module",
                        host->lockdown);

        if (fd < 0 || connect(fd, (struct sockaddr *) &address, sizeof(address)) < 0)
                return error_set(error, negative_errno(), "cannot reach rdmad-mstconfig.socket: %m");

        r = send(fd, request, strlen(request), MSG_NOSIGNAL) < 0 ? negative_errno()
                                                                 : fd_read(fd, OUTPUT_MAX, &output, NULL);
        if (r < 0)
                return error_set(error, r, "lost touch with rdmad-mstconfig: %m");

        const char *status = strstr(output, "\n" MSTCONFIG_EXIT);
        if (!status)
                return error_set(error, -EIO, "mstconfig did not finish");

        *ret_output = arena_strndup(arena, output, (size_t) (status - output) + 1);
        return (int) strtoul(status + 1 + strlen(MSTCONFIG_EXIT), NULL, 10) & 0xff;
}

static const char *query(const Host *host, Arena *arena, const char *pci, const char *name) {
        const char *output = "";
        Error error;

        if (mstconfig_run(host, arena, arena_printf(arena, "query %s %s\n", pci, name), &output, &error) < 0)
                return arena_printf(arena, "-E- %s\n", error.message);
        return output;
}

int mstconfig_query(const Host *host, const char *pci, const Strings *names, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *output = query(host, arena, pci, "");
        PciFunction table = {};
        int r;

        mstconfig_parse(arena, output, &table);
        if (!table.knobs_error)
                FOREACH(name, names->items, names->n)
                        if (!function_knob(&table, *name))
                                output = arena_printf(arena, "%s%s", output, query(host, arena, pci, *name));

        const char *path = arena_printf(arena, CACHE_DIRECTORY "/%s", pci);
        Card card = card_at(host, pci);
        r = file_replace_text(path,
                              arena_printf(arena, "%s %s\n%s", card.mac ?: "", card.guid ?: "", output));
        return r < 0 ? error_set(error, r, "cannot write %s: %m", path) : 0;
}

/* The first line names the card that answered, so that a card which replaced it is queried anew. */
static bool is_answer_of(const char *output, Card card) {
        _cleanup_free_ char *line = xasprintf("%.*s", (int) strcspn(output, "\n"), output);
        char *guid = line;
        const char *mac = strsep(&guid, " ");

        return !card_is_known(&card) || card_is_same(&card, &(Card){ mac, guid });
}

void mstconfig_observe(Host *host) {
        FOREACH(function, host->functions, host->n_functions) {
                _cleanup_free_ char *output = NULL;

                if (file_read(arena_printf(host->arena, CACHE_DIRECTORY "/%s", function->pci), OUTPUT_MAX,
                              &output, NULL) >= 0 &&
                    is_answer_of(output, card_at(host, function->pci)))
                        mstconfig_parse(host->arena, strchrnul(output, '\n'), function);
        }
}

void mstconfig_forget(void) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings names = directory_list(arena, CACHE_DIRECTORY);

        FOREACH(name, names.items, names.n)
                (void) unlink(arena_printf(arena, CACHE_DIRECTORY "/%s", *name));
}

int mstconfig_set(const Host *host, const char *pci, const Strings *assignments, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *output = "";
        int r;

        /* The cached answer may not hold after this write, whatever its outcome. */
        (void) unlink(arena_printf(arena, CACHE_DIRECTORY "/%s", pci));

        r = mstconfig_run(host, arena,
                          arena_printf(arena, "set %s %s\n", pci, strings_join(arena, assignments, " ")),
                          &output, error);
        if (r <= 0)
                return r;

        return error_set(error, -EIO, "mstconfig exited with %d: %s", r,
                         mstconfig_find_error(arena, output) ?: "it gave no reason");
}
