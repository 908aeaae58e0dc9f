/* SPDX-License-Identifier: MIT */

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "state/peers-file.h"

const Peers *peers_load(const Roster *roster, Arena *arena) {
        _cleanup_close_ int fd = open(PEERS_FILE, O_RDONLY | O_CLOEXEC | O_NOCTTY);
        struct stat status;
        FileImage image;

        if (fd < 0 || fstat(fd, &status) < 0)
                return NULL;

        size_t size = (size_t) status.st_size;
        void *data = arena_alloc(arena, size);
        if (read(fd, data, size) != status.st_size)
                return NULL;

        Peers *peers = ARENA_NEW(arena, Peers);
        roster_file_encode(roster, &image);
        return peers_file_decode(data, size, image.header.checksum, peers) < 0 ? NULL : peers;
}

const Report *report_with_peers(const Report *report, const Peers *peers, Arena *arena) {
        Report *copy = ARENA_NEW(arena, Report);

        *copy = *report;
        copy->table.peers = peers;
        return copy;
}
