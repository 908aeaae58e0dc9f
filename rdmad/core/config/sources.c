/* SPDX-License-Identifier: MIT */

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/sources.h"

#define MAIN_FILE_NAME "rdmad.conf"
#define FILES_MAX 1024U

#define STORE_MAGIC "rdmad-sources"
#define STORE_VERSION 1U
#define STORE_SIZE_MAX (CONFIG_SIZE_MAX + (size_t) FILES_MAX * (PATH_MAX + 64))

Sources *sources_new_empty(void) {
        return xcalloc(1, sizeof(Sources));
}

void sources_free(Sources *sources) {
        if (!sources)
                return;

        for (Source *source = sources->first, *next; source; source = next) {
                next = source->next;
                free(source->path);
                free(source->data);
                free(source);
        }
        free(sources->node);
        free(sources->row);
        free(sources);
}

void sources_set_owner(Sources *sources, const char *node, const char *row) {
        _cleanup_free_ char *node_copy = xstrdup(node), *row_copy = isempty(row) ? NULL : xstrdup(row);

        SWAP(sources->node, node_copy);
        SWAP(sources->row, row_copy);
}

/* Takes over `data`. */
static void sources_append(Sources *sources, SourceKind kind, const char *path, char *data, size_t size) {
        Source *source = xcalloc(1, sizeof(Source));

        source->kind = kind;
        source->path = xstrdup(path);
        source->data = data;
        source->size = size;

        *(sources->last ? &sources->last->next : &sources->first) = source;
        sources->last = source;
        sources->n++;
        sources->size += size;
}

Sources *sources_new_from_text(const char *path, const char *text) {
        Sources *sources = sources_new_empty();

        sources_append(sources, SOURCE_CONFIG, path, xstrdup(text), strlen(text));
        return sources;
}

bool sources_are_empty(const Sources *sources) {
        return !sources->first;
}

uint64_t sources_digest(const Sources *sources) {
        uint64_t digest = HASH_INIT;

        /* Each text is hashed with its NUL, so that the boundaries between texts count. */
        for (const Source *source = sources->first; source; source = source->next)
                digest = hash_bytes(digest, source->data, source->size + 1);
        return digest;
}

/* Only a file that a person names may be a pipe: nobody would ever write to one that the daemon opens. */
static int sources_add_file(Sources *sources, SourceKind kind, const char *path, bool may_block,
                            Error *error) {
        size_t room = CONFIG_SIZE_MAX - MIN(sources->size, CONFIG_SIZE_MAX), size = 0;
        char *data = NULL;
        struct stat st;
        int r;

        if (sources->n >= FILES_MAX)
                return error_set(error, -E2BIG, "%s: a configuration can have at most %u files", path,
                                 FILES_MAX);

        _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (may_block ? 0 : O_NONBLOCK));
        if (fd < 0 || fstat(fd, &st) < 0)
                return error_set(error, negative_errno(), "cannot read %s: %m", path);
        if (S_ISDIR(st.st_mode))
                return error_set(error, -EISDIR, "cannot read %s: it is a directory", path);
        if (!S_ISREG(st.st_mode) && !may_block)
                return error_set(error, -EBADFD, "cannot read %s: it is not a regular file", path);

        r = (uint64_t) st.st_size > room ? -EFBIG : fd_read(fd, room, &data, &size);
        if (r == -EFBIG)
                return error_set(error, r, "%s: the configuration is larger than the limit of %zu MiB", path,
                                 CONFIG_SIZE_MAX >> 20);
        if (r < 0)
                return error_set(error, r, "cannot read %s: %m", path);

        sources_append(sources, kind, path, data, size);
        return 0;
}

/* Resolves `name` against the directory of `file`. */
static char *path_beside(const char *file, const char *name) {
        int directory = name[0] == '/' ? 0 : (int) (basename(file) - file);

        return xasprintf("%.*s%s", directory, file, name);
}

static int is_drop_in(const struct dirent *entry) {
        return entry->d_name[0] != '.' && endswith(entry->d_name, ".conf");
}

static int compare_bytes(const struct dirent **a, const struct dirent **b) {
        return strcmp((*a)->d_name, (*b)->d_name);
}

static int sources_add_drop_ins(Sources *sources, const char *directory, Error *error) {
        _cleanup_free_ struct dirent **entries = NULL;
        int r = 0;

        int n = scandir(directory, &entries, is_drop_in, compare_bytes);
        if (n < 0)
                return errno == ENOENT ? 0
                                       : error_set(error, negative_errno(), "cannot read %s: %m", directory);

        for (int i = 0; i < n; i++) {
                _cleanup_free_ char *path = xasprintf("%s/%s", directory, entries[i]->d_name);

                free(entries[i]);
                if (r >= 0)
                        r = sources_add_file(sources, SOURCE_CONFIG, path, false, error);
        }

        /* A dangling link must not pass for "there is no configuration". */
        return r == -ENOENT ? -ENOLINK : r;
}

int sources_read(const char *path, Sources **ret, Error *error) {
        _cleanup_(sources_freep) Sources *sources = sources_new_empty();
        _cleanup_free_ char *directory = path_beside(path, "conf.d");
        bool is_main = streq(basename(path), MAIN_FILE_NAME);
        int r;

        r = sources_add_file(sources, SOURCE_CONFIG, path, !is_main, error);
        if (r >= 0 && is_main)
                r = sources_add_drop_ins(sources, directory, error);
        if (r < 0)
                return r;

        *ret = TAKE_PTR(sources);
        return 0;
}

int sources_get_csv(Sources *sources, const char *named_by, const char *name, const Source **ret,
                    Error *error) {
        _cleanup_free_ char *path = path_beside(named_by, name);
        int r;

        for (const Source *source = sources->first; source; source = source->next)
                if (source->kind == SOURCE_CSV && streq(source->path, path)) {
                        *ret = source;
                        return 0;
                }

        if (sources->restored)
                return error_set(error, -ENOENT, "%s is not in the stored configuration", path);

        r = sources_add_file(sources, SOURCE_CSV, path, false, error);
        if (r < 0)
                return r;

        *ret = sources->last;
        return 0;
}

/* The stored form is described in docs/configuration.md. */

static const char *const kind_names[] = { [SOURCE_CONFIG] = "config", [SOURCE_CSV] = "csv" };

static struct iovec text_part(const char *text) {
        return (struct iovec){ (char *) text, strlen(text) };
}

/* The owner follows the main file's path, behind a NUL, where a reader that does not know of it stops. */
static struct iovec path_part(const Sources *sources, const Source *source, Arena *arena) {
        const char *row = sources->row ?: "";

        if (source != sources->first || !sources->node)
                return text_part(source->path);

        size_t size = strlen(source->path) + 1 + strlen(sources->node) + 1 + strlen(row);
        char *bytes = arena_alloc(arena, size + 1);

        snprintf(bytes, size + 1, "%s%c%s%c%s", source->path, 0, sources->node, 0, row);
        return (struct iovec){ bytes, size };
}

static void take_owner(Sources *sources, const char *path, size_t size) {
        const char *end = path + size, *node = strchr(path, 0) + 1;

        if (node <= end && strchr(node, 0) < end)
                sources_set_owner(sources, node, strchr(node, 0) + 1);
}

int sources_store(const Sources *sources, bool forced, const char *path, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        struct iovec *parts = arena_alloc(arena, (5 * sources->n + 2) * sizeof(struct iovec));
        size_t n = 0;
        int r;

        parts[n++] = text_part(arena_printf(arena, STORE_MAGIC " %u\nforced %d\n", STORE_VERSION, forced));
        for (const Source *source = sources->first; source; source = source->next) {
                struct iovec name = path_part(sources, source, arena);

                parts[n++] = text_part(
                        arena_printf(arena, "%s %zu\n", kind_names[source->kind], name.iov_len));
                parts[n++] = name;
                parts[n++] = text_part(arena_printf(arena, "\ntext %zu\n", source->size));
                parts[n++] = (struct iovec){ source->data, source->size };
                parts[n++] = text_part("\n");
        }
        parts[n++] = text_part(arena_printf(arena, "digest %" PRIu64 "\n", sources_digest(sources)));

        r = file_replace(path, parts, n);
        return r < 0 ? error_set(error, r, "cannot write %s: %m", path) : 0;
}

typedef struct Cursor {
        const char *p, *end;
} Cursor;

/* Takes the line "KEYWORD NUMBER" if it comes next. */
static bool take_number(Cursor *cursor, const char *keyword, uint64_t *ret) {
        const char *rest = startswith(cursor->p, keyword);
        char *end;

        if (!rest || rest[0] != ' ')
                return false;

        *ret = strtoull(rest + 1, &end, 10);
        if (end == rest + 1 || *end != '\n')
                return false;

        cursor->p = end + 1;
        return true;
}

/* Takes "KEYWORD SIZE", then that many bytes and a newline, and returns a copy of the bytes. */
static char *take_bytes(Cursor *cursor, const char *keyword, size_t *ret_size) {
        Cursor c = *cursor;
        uint64_t size;

        if (!take_number(&c, keyword, &size) || size >= (uint64_t) (c.end - c.p) || c.p[size] != '\n')
                return NULL;

        cursor->p = c.p + size + 1;
        *ret_size = size;
        return memcpy(xcalloc(size + 1, 1), c.p, size);
}

static bool take_source(Cursor *cursor, SourceKind kind, Sources *sources) {
        size_t path_size, size;
        _cleanup_free_ char *path = take_bytes(cursor, kind_names[kind], &path_size);
        char *data = path ? take_bytes(cursor, "text", &size) : NULL;

        if (!data)
                return false;

        take_owner(sources, path, path_size);
        sources_append(sources, kind, path, data, size);
        return true;
}

static bool take_sources(Cursor *cursor, Sources *sources) {
        uint64_t digest;

        while (!take_number(cursor, "digest", &digest))
                if (!take_source(cursor, SOURCE_CONFIG, sources) &&
                    (sources_are_empty(sources) || !take_source(cursor, SOURCE_CSV, sources)))
                        return false;

        return cursor->p == cursor->end && digest == sources_digest(sources);
}

int sources_restore(const char *path, Sources **ret, bool *ret_forced, Error *error) {
        _cleanup_(sources_freep) Sources *sources = sources_new_empty();
        _cleanup_free_ char *data = NULL;
        uint64_t version, forced;
        size_t size;
        int r;

        r = file_read(path, STORE_SIZE_MAX, &data, &size);
        if (r < 0)
                return error_set(error, r, "cannot read %s: %m", path);

        Cursor cursor = { data, data + size };
        if (!take_number(&cursor, STORE_MAGIC, &version) || version == 0)
                return error_set(error, -EBADMSG, "%s: this is not a configuration that rdmad stored", path);
        if (version > STORE_VERSION)
                return error_set(error, -EPROTONOSUPPORT,
                                 "%s: format version %" PRIu64 " needs a newer rdmad", path, version);
        if (!take_number(&cursor, "forced", &forced) || forced > 1 || !take_sources(&cursor, sources))
                return error_set(error, -EBADMSG, "%s: the stored configuration is damaged", path);

        sources->restored = true;
        *ret = TAKE_PTR(sources);
        if (ret_forced)
                *ret_forced = forced == 1;
        return 0;
}
