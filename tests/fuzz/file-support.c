/* SPDX-License-Identifier: MIT */

#include <sys/mman.h>

#include "base/file.h"
#include "tests/fuzz/file-support.h"
#include "tests/fuzz/fuzz.h"

WRAPPER(file_read);

static struct iovec served;

void fuzz_serve(const void *data, size_t size) {
        served = (struct iovec){ (void *) data, size };
}

int wrap_file_read(const char *path, size_t max, char **ret, size_t *ret_size) {
        if (served.iov_len > max)
                return -EFBIG;

        *ret = memcpy(xcalloc(served.iov_len + 1, 1), served.iov_base, served.iov_len);
        if (ret_size)
                *ret_size = served.iov_len;
        return 0;
}

int fuzz_file(const void *data, size_t size) {
        static int fd = -EBADF;

        if (fd < 0)
                fd = memfd_create("input", MFD_CLOEXEC);

        require(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t) size);
        require(ftruncate(fd, (off_t) size) == 0 && lseek(fd, 0, SEEK_SET) == 0);
        return fd;
}

const char *fuzz_file_path(const void *data, size_t size) {
        static ShortText path;

        snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fuzz_file(data, size));
        return path.text;
}

Spec *fuzz_load_spec(const char *text, const char *node) {
        _cleanup_(sources_freep) Sources *sources = sources_new_from_text("fixed.conf", text);
        Spec *spec = NULL;
        Error error;

        require(config_load(sources, &(Identity){ .name = node }, &spec, &error) == 0);
        return must_have(spec);
}
