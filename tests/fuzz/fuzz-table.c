/* SPDX-License-Identifier: MIT */

/* The input is a table, a roster and a peers' file, one after another, whose checksums are put right. No
 * call of librdmad leaves files that have passed, and they pass again once they have been written out. */

#include "client/handle.h"
#include "tests/fuzz/fuzz.h"

#define PATHS_WANTED 4U

static uint64_t checksum(const uint64_t *words, size_t n) {
        uint64_t sum = HASH_INIT;

        FOREACH(word, words, n) {
                sum = (sum ^ *word) * UINT64_C(0x9e3779b97f4a7c15);
                sum ^= sum >> 32;
        }
        return sum;
}

/* Takes what comes before the next file's magic, or the rest. */
static Mapping take_file(Mapping *input, const char *next_magic, Arena *arena) {
        char *start = input->data, *end = memmem(start, input->size, next_magic, strlen(next_magic));
        size_t size = end ? (size_t) (end - start) : input->size;
        FileHeader *header = memcpy(arena_alloc(arena, size), start, size);

        if (size >= sizeof(FileHeader))
                header->checksum = checksum((const uint64_t *) (header + 1),
                                            (size - sizeof(FileHeader)) / sizeof(uint64_t));

        *input = (Mapping){ start + size, input->size - size };
        return (Mapping){ header, size };
}

static Mapping flatten(const FileImage *image, Arena *arena) {
        size_t size = 0;

        FOREACH(part, image->parts, image->n_parts)
                size += part->iov_len;

        char *data = arena_alloc(arena, size), *p = data;
        FOREACH(part, image->parts, image->n_parts)
                if (part->iov_len > 0)
                        p = mempcpy(p, part->iov_base, part->iov_len);
        return (Mapping){ data, size };
}

static void write_out(const rdmad *handle, Arena *arena) {
        const uint64_t *roster = &handle->table.info->roster;
        FileImage image;
        Mapping file;
        rdmad again;

        table_file_encode(&handle->table, &image);
        file = flatten(&image, arena);
        require(table_file_decode(file.data, file.size, &again.table) == 0);
        require(again.table.locals.n == handle->table.locals.n);

        roster_file_encode(&handle->roster, &image);
        file = flatten(&image, arena);
        require(roster_file_decode(file.data, file.size, image.header.checksum, &again.roster) == 0);
        require(again.roster.n_nodes == handle->roster.n_nodes);

        peers_file_encode(&handle->peers, roster, &image);
        file = flatten(&image, arena);
        require(peers_file_decode(file.data, file.size, *roster, &again.peers) == 0);
        require(again.peers.n_ports == handle->peers.n_ports);
}

static void find_paths(const rdmad *handle, const char *peer, const char *network) {
        struct rdmad_path paths[PATHS_WANTED];
        int n = rdmad_resolve(handle, peer, network, paths, PATHS_WANTED);

        require(n != 0 && n <= (int) PATHS_MAX);
        FOREACH(path, paths, MIN((unsigned) MAX(n, 0), PATHS_WANTED))
                require(path->link != RDMAD_LINK_IP && strlen(path->reason) < sizeof(path->reason));
}

static void look_up(const rdmad *handle, const rdmad_node *node) {
        const char *name = rdmad_node_name(handle, node), *role;
        const rdmad_node *found = rdmad_node_find(handle, rdmad_node_host(handle, node) ?: name);
        struct rdmad_endpoint endpoint;

        require(rdmad_node_state(handle, found ?: node) <= RDMAD_STATE_DOWN);
        require(strlen(rdmad_node_label(handle, node, "rack") ?: "") < handle->roster.n_strings);
        for (size_t i = 0; (role = rdmad_node_role(handle, node, i)); i++)
                require(rdmad_node_has_role(handle, node, role));

        find_paths(handle, name, NULL);
        for (size_t i = 0; rdmad_node_endpoint(handle, node, i, &endpoint) >= 0; i++)
                find_paths(handle, endpoint.address, endpoint.network);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Mapping input = { (void *) data, size };
        Mapping table = take_file(&input, "rdmadROS", arena);
        Mapping roster = take_file(&input, "rdmadPRS", arena);
        Mapping peers = take_file(&input, "rdmadTBL", arena);
        uint64_t sum = roster.size < sizeof(FileHeader) ? 0 : ((const FileHeader *) roster.data)->checksum;
        rdmad handle = {};

        if (table_file_decode(table.data, table.size, &handle.table) < 0 ||
            roster_file_decode(roster.data, roster.size, sum, &handle.roster) < 0 ||
            !table_file_fits(&handle.table, &handle.roster))
                return 0;
        (void) peers_file_decode(peers.data, peers.size, handle.table.info->roster, &handle.peers);

        for (size_t i = 0; i < rdmad_node_count(&handle); i++)
                look_up(&handle, rdmad_node_at(&handle, i));
        find_paths(&handle, "192.0.2.200", NULL);
        find_paths(&handle, "10.9.0.1", NULL);
        find_paths(&handle, "fd00::99", NULL);

        write_out(&handle, arena);
        return 0;
}
