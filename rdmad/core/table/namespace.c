/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/file.h"
#include "table/namespace.h"

#ifndef SO_NETNS_COOKIE
#        define SO_NETNS_COOKIE 71
#endif

/* The cookie takes Linux 5.14, and the inode takes /proc, which a container may lack. */
NamespaceId namespace_identify(void) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        NamespaceId id = {};
        socklen_t size = sizeof(id.cookie);
        struct stat status;

        if (fd >= 0)
                (void) getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &id.cookie, &size);
        if (stat("/proc/thread-self/ns/net", &status) == 0)
                id.inode = status.st_ino;
        return id;
}

bool namespace_equal(const NamespaceId *a, const NamespaceId *b) {
        if (a->cookie != 0 && b->cookie != 0)
                return a->cookie == b->cookie;
        return a->inode != 0 && a->inode == b->inode;
}
