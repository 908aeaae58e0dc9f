/* SPDX-License-Identifier: MIT */

#include <fcntl.h>
#include <ftw.h>

#include "base/file.h"
#include "config-support.h"

static char *requote(const char *text) {
        char *copy = xstrdup(text);

        for (char *p = copy; *p; p++)
                *p = (char) (*p == '\'' ? '"' : *p == '`' ? '\'' : *p);
        return copy;
}

static int load_text(const char *text, const char *node, Spec **ret, Error *error) {
        _cleanup_free_ char *real = requote(text);
        _cleanup_(sources_freep) Sources *sources = sources_new_from_text("t.conf", real);

        return config_load(sources, &(Identity){ .name = node }, ret, error);
}

static int load_file(const char *path, const char *node, Spec **ret, Error *error) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        int r;

        r = sources_read(path, &sources, error);
        return r < 0 ? r : config_load(sources, &(Identity){ .name = node }, ret, error);
}

static Spec *expect_spec(Spec *spec, const char *input, const Error *error) {
        if (!spec)
                fail_msg("%.400s\nwas refused: %s", input, error->message);
        return must_have(spec);
}

Spec *sample_load_as(const char *text, const char *node) {
        Spec *spec = NULL;
        Error error = {};

        (void) load_text(text, node, &spec, &error);
        return expect_spec(spec, text, &error);
}

Spec *sample_load(const char *text) {
        return sample_load_as(text, "n1");
}

Spec *sample_load_file(const char *path, const char *node) {
        Spec *spec = NULL;
        Error error = {};

        (void) load_file(path, node, &spec, &error);
        return expect_spec(spec, path, &error);
}

void assert_accepted(const char *text) {
        _cleanup_spec_ Spec *spec = sample_load(text);

        assert_true(spec->configured);
}

static void expect_error(int r, const char *input, const Error *error, const char *message) {
        _cleanup_free_ char *real = requote(message);

        if (r >= 0)
                fail_msg("%.400s\nwas accepted; expected: %s", input, real);
        assert_contains(error->message, real);
        assert_int_not_equal(r, -ENOENT); /* which callers take for "there is no configuration" */
}

void assert_refused(const char *text, const char *message) {
        _cleanup_spec_ Spec *spec = NULL;
        Error error = {};

        expect_error(load_text(text, "n1", &spec, &error), text, &error, message);
        assert_non_null(startswith(error.message, "t.conf:"));
}

void assert_file_refused(const char *path, const char *message) {
        _cleanup_spec_ Spec *spec = NULL;
        Error error = {};

        expect_error(load_file(path, "n1", &spec, &error), path, &error, message);
}

void assert_refusals(const char *before, const char *after, const Refusal *refusals, size_t n) {
        FOREACH(refusal, refusals, n) {
                _cleanup_free_ char *text = xasprintf("%s%s%s", before, refusal->text, after);

                assert_refused(text, refusal->message);
        }
}

char *sample_repeat(const char *before, const char *item, const char *separator, size_t n,
                    const char *after) {
        char *text = NULL;
        size_t size;
        FILE *f = must_have(open_memstream(&text, &size));

        fputs(before, f);
        for (size_t i = 0; i < n; i++) {
                fputs(i > 0 ? separator : "", f);
                for (const char *p = item; *p; p++)
                        (void) (*p == '#' ? fprintf(f, "%zu", i) : fputc(*p, f));
        }
        fputs(after, f);
        fclose(f);
        return must_have(text);
}

void assert_limit(const char *before, const char *item, const char *separator, size_t limit,
                  const char *after, const char *message) {
        _cleanup_free_ char *at = sample_repeat(before, item, separator, limit, after);
        _cleanup_free_ char *past = sample_repeat(before, item, separator, limit + 1, after);

        assert_accepted(at);
        assert_refused(past, message);
}

void assert_nodes(const Spec *spec, const char *expected) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const Roster *roster = &spec->roster;
        Strings lines = {};

        FOREACH(node, roster->nodes, roster->n_nodes) {
                const char *line = arena_printf(arena, "%u:%s%s%s", node->id,
                                                roster_string(roster, node->name), node->host ? "@" : "",
                                                roster_string(roster, node->host));

                FOREACH(endpoint, roster->endpoints + node->first_endpoint, node->n_endpoints) {
                        const char *word = endpoint->addressing == ADDRESSING_AUTO ? "auto" : "none";

                        line = arena_printf(arena, "%s %s", line,
                                            endpoint->addressing == ADDRESSING_STATIC
                                                    ? ADDRESS_TEXT(&endpoint->address)
                                                    : word);
                }
                strings_add(arena, &lines, line);
        }
        assert_string_equal(strings_join(arena, &lines, ", "), expected);
}

typedef struct Visit {
        char *previous, *path;
} Visit;

int sample_directory_enter(void **state) {
        Visit *visit = *state = xcalloc(1, sizeof(Visit));

        visit->previous = must_have(get_current_dir_name());
        visit->path = xasprintf("%s/rdmad-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        return mkdtemp(visit->path) ? chdir(visit->path) : -1;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw) {
        return remove(path);
}

int sample_directory_leave(void **state) {
        Visit *visit = *state;
        int r = chdir(visit->previous) < 0 ? -1 : nftw(visit->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

        free(visit->previous);
        free(visit->path);
        free(visit);
        return r;
}

void sample_write_bytes(const char *path, const void *data, size_t size) {
        _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

        assert_true(fd >= 0);
        assert_int_equal(fd_write(fd, data, size), 0);
}

void sample_write(const char *path, const char *text) {
        _cleanup_free_ char *real = requote(text);

        sample_write_bytes(path, real, strlen(real));
}
