/* SPDX-License-Identifier: MIT */

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/utf8.h"
#include "helpers/etcd/secret.h"

#define PASSWORD_SIZE_MAX 1024U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The unit's credentials are in no directory if it has none. */
static const char *path_of(const char *name, Arena *arena) {
        const char *directory = getenv("CREDENTIALS_DIRECTORY");

        if (name[0] == '/')
                return name;
        return directory ? arena_printf(arena, "%s/%s", directory, name) : "";
}

static const char *hint(const char *name, int code) {
        if (name[0] != '/' && code == -ENOENT)
                return "; a credential needs LoadCredential= in rdmad-etcd.service";
        return code == -EACCES ? "; the service runs as the user rdmad-etcd" : "";
}

int secret_locate(const char *name, Arena *arena, const char **ret, Error *error) {
        const char *path = name ? path_of(name, arena) : NULL;

        if (path && access(path, R_OK) < 0) {
                int r = negative_errno();

                return error_set(error, r, "cannot read %s: %m%s", name, hint(name, r));
        }

        *ret = path;
        return 0;
}

static int read_private_file(const char *name, char **ret, size_t *ret_size, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_close_ int fd = open(path_of(name, arena), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        struct stat status;
        int r;

        if (fd < 0 || fstat(fd, &status) < 0)
                r = negative_errno();
        else if (S_ISREG(status.st_mode) && (status.st_mode & S_IROTH))
                return error_set(error, -EPERM,
                                 "every user can read the password_file; run chmod o-r on it");
        else
                r = fd_read(fd, PASSWORD_SIZE_MAX, ret, ret_size);

        return r < 0 ? error_set(error, r, "cannot read the password_file: %m%s", hint(name, r)) : 0;
}

int secret_read_password(const char *name, char **ret, Error *error) {
        _cleanup_(secret_freep) char *text = NULL;
        size_t size;
        int r;

        r = read_private_file(name, &text, &size, error);
        if (r < 0)
                return r;

        while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r'))
                text[--size] = '\0';

        const char *password = startswith(text, BYTE_ORDER_MARK) ?: text;
        if (isempty(password) || strlen(text) != size || !utf8_is_printable(password))
                return error_set(error, -EBADMSG, "the password_file must hold one line of UTF-8 text");

        *ret = xstrdup(password);
        return 0;
}

void secret_free(char *secret) {
        if (secret)
                explicit_bzero(secret, strlen(secret));
        free(secret);
}
