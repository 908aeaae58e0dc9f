/* SPDX-License-Identifier: MIT */

/* client [DIRECTORY]: an application that calls every function of the release's librdmad, and prints every
 * field that it gets. */

#include <arpa/inet.h>
#include <inttypes.h>
#include <rdmad.h>
#include <stdio.h>
#include <stdlib.h>

#define PATHS_MAX 4

static void print_gid(const char *label, const uint8_t *gid) {
        char text[INET6_ADDRSTRLEN];

        printf(" %s=%s", label, inet_ntop(AF_INET6, gid, text, sizeof(text)));
}

static void print_paths(const rdmad *table, const char *peer) {
        struct rdmad_path paths[PATHS_MAX];
        int n = rdmad_resolve(table, peer, NULL, paths, PATHS_MAX);

        printf("to %s: %d\n", peer, n);
        for (const struct rdmad_path *p = paths; p < paths + PATHS_MAX && p - paths < n; p++) {
                printf("  path network=%s device=%s netdev=%s address=%s peer_address=%s", p->network,
                       p->device, p->netdev, p->address, p->peer_address);
                print_gid("gid", p->gid);
                print_gid("peer_gid", p->peer_gid);
                printf(" link=%d roce_version=%d port=%d gid_index=%d pkey_index=%d lid=%d peer_lid=%d",
                       p->link, p->roce_version, p->port, p->gid_index, p->pkey_index, p->lid, p->peer_lid);
                printf(" path_mtu=%d traffic_class=%d numa_node=%d has_reason=%d\n", p->path_mtu,
                       p->traffic_class, p->numa_node, p->reason[0] != '\0');
        }
}

static void print_node(const rdmad *table, const rdmad_node *node) {
        const char *name = rdmad_node_name(table, node);
        struct rdmad_endpoint endpoint;

        printf("node %s id=%" PRIu32 " self=%d found=%d state=%d host=%s rack=%s worker=%d", name,
               rdmad_node_id(table, node), node == rdmad_self(table), node == rdmad_node_find(table, name),
               rdmad_node_state(table, node), rdmad_node_host(table, node) ?: "-",
               rdmad_node_label(table, node, "rack") ?: "-", rdmad_node_has_role(table, node, "worker"));
        for (size_t i = 0; rdmad_node_role(table, node, i); i++)
                printf(" role=%s", rdmad_node_role(table, node, i));
        putchar('\n');

        for (size_t i = 0; rdmad_node_endpoint(table, node, i, &endpoint) == 0; i++) {
                printf("  endpoint network=%s address=%s", endpoint.network, endpoint.address);
                print_gid("gid", endpoint.gid);
                printf(" link=%d lid=%d\n", endpoint.link, endpoint.lid);
        }
        print_paths(table, name);
}

int main(int argc, char *argv[]) {
        rdmad *table = NULL;
        int r;

        r = rdmad_open(argv[1], &table);
        if (r >= 0)
                r = rdmad_get_fd(table);
        if (r >= 0)
                r = rdmad_refresh(table);
        if (r < 0) {
                fprintf(stderr, "%s\n", rdmad_strerror(r));
                rdmad_close(table);
                return EXIT_FAILURE;
        }

        printf("generation %" PRIu64 "\n", rdmad_generation(table));
        printf("digest %016" PRIx64 "\n", rdmad_digest(table));
        printf("sizes %zu %zu\n", sizeof(struct rdmad_endpoint), sizeof(struct rdmad_path));
        printf("states %d %d %d\n", RDMAD_STATE_UNKNOWN, RDMAD_STATE_UP, RDMAD_STATE_DOWN);
        printf("links %d %d %d %d\n", RDMAD_LINK_ROCE, RDMAD_LINK_INFINIBAND, RDMAD_LINK_IWARP,
               RDMAD_LINK_IP);
        for (size_t i = 0; i < rdmad_node_count(table); i++)
                print_node(table, rdmad_node_at(table, i));

        print_paths(table, "198.51.100.9");
        print_paths(table, "stranger");
        rdmad_close(table);
        return EXIT_SUCCESS;
}
