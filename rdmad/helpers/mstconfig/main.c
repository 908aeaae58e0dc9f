/* SPDX-License-Identifier: MIT */

/* Runs mstconfig once for the daemon, with the connection as standard input and output. The protocol is in
 * host/mstconfig.h. */

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "host/mstconfig.h"

#define LOCK_DIRECTORY "/run/rdmad-mstconfig"
#define REQUEST_MAX (64 * 1024)
#define OUTPUT_MAX ((size_t) 2 * 1024 * 1024)
#define QUERY_TIMEOUT_SEC 120
#define EXIT_MSTCONFIG_ERROR 3

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_=[].:+-"

static int parse_request(Arena *arena, const char *line, Strings *argv, bool *ret_writes, Error *error) {
        Strings words = strings_split(arena, line, " \n");

        if (!endswith(line, "\n") || words.n < 2 ||
            (!streq(words.items[0], "query") && !streq(words.items[0], "set")))
                return error_set(error, -EINVAL, "malformed request");

        FOREACH(word, words.items, words.n)
                if (**word == '-' || strspn(*word, WORD_CHARACTERS) != strlen(*word))
                        return error_set(error, -EINVAL, "\"%s\" cannot be passed to mstconfig", *word);

        *ret_writes = streq(words.items[0], "set");

        /* Options have to come before the command. */
        const char *start[] = { "mstconfig", "-d", words.items[1], *ret_writes ? "-y" : "-e",
                                words.items[0] };
        FOREACH(word, start, ELEMENTSOF(start))
                *LIST_APPEND(arena, argv) = *word;
        FOREACH(word, words.items + 2, words.n - 2)
                *LIST_APPEND(arena, argv) = *word;
        *LIST_APPEND(arena, argv) = NULL;
        return 0;
}

/* The output goes to a file, so that a write to flash goes on if the daemon has gone meanwhile. */
static int run(const Strings *argv, int output, Error *error) {
        posix_spawn_file_actions_t actions;
        int r, status;
        pid_t pid;

        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
        r = -posix_spawnp(&pid, argv->items[0], &actions, NULL, (char **) argv->items, environ);
        posix_spawn_file_actions_destroy(&actions);

        if (r == -ENOENT)
                return error_set(error, r, "mstconfig is not installed; it is in the package mstflint");
        if (r < 0)
                return error_set(error, r, "cannot run mstconfig: %m");
        if (waitpid(pid, &status, 0) < 0)
                return error_set(error, negative_errno(), "cannot wait for mstconfig: %m");
        if (!WIFEXITED(status))
                return error_set(error, -EIO, "mstconfig died of signal %d", WTERMSIG(status));

        return WEXITSTATUS(status);
}

static int serve(Arena *arena, Error *error) {
        _cleanup_close_ int output = memfd_create("mstconfig", MFD_CLOEXEC);
        _cleanup_free_ char *text = NULL;
        static char line[REQUEST_MAX];
        Strings argv = {};
        bool writes = false;
        int r;

        if (output < 0)
                return error_set(error, negative_errno(), "cannot make a buffer: %m");

        r = parse_request(arena, fgets(line, sizeof(line), stdin) ?: "", &argv, &writes, error);
        if (r < 0)
                return r;

        /* A write is never cut short, not even by a shutdown: mstconfig inherits this. */
        if (writes)
                signal(SIGTERM, SIG_IGN);

        /* A daemon that has restarted must not read the old values while its predecessor's write goes on. */
        _cleanup_close_ int lock = open(LOCK_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (lock < 0 || flock(lock, LOCK_EX) < 0)
                return error_set(error, negative_errno(), "cannot lock " LOCK_DIRECTORY ": %m");

        if (!writes)
                alarm(QUERY_TIMEOUT_SEC);

        r = run(&argv, output, error);
        if (lseek(output, 0, SEEK_SET) == 0 && fd_read(output, OUTPUT_MAX, &text, NULL) >= 0)
                fputs(text, stdout);
        return r;
}

int main(void) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Error error;
        int r;

        r = serve(arena, &error);
        if (r < 0)
                printf("\n-E- %s", error.message);
        printf("\n" MSTCONFIG_EXIT "%d\n", r < 0 ? EXIT_MSTCONFIG_ERROR : r);
        return EXIT_SUCCESS;
}
