/* SPDX-License-Identifier: MIT */

/* Connects an RC queue pair to a peer and trades a greeting. Device, port, GIDs and MTU all come from
 * librdmad. With --follow, it connects again whenever rdmad says that its GID index has moved.
 *
 *      cc rc-hello.c -o rc-hello $(pkg-config --cflags --libs librdmad libibverbs)
 *      node1$ ./rc-hello node2
 *      node2$ ./rc-hello node1 */

#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <netdb.h>
#include <poll.h>
#include <rdmad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TCP_PORT "18600"
#define MESSAGE_SIZE 8192 /* more than one packet at any MTU */

struct connection {
        struct ibv_context *context;
        struct ibv_pd *pd;
        struct ibv_cq *cq;
        struct ibv_qp *qp;
        struct ibv_mr *mr;
        struct {
                char out[MESSAGE_SIZE], in[MESSAGE_SIZE];
        } buffers;
};

#define CHECK(condition)                          \
        do {                                      \
                if (!(condition))                 \
                        err(1, "%s", #condition); \
        } while (0)

/* Queue pair numbers have to travel some other way. The node with the lower address listens. */
static int meet(const struct rdmad_path *path) {
        struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *address;
        int listens = strcmp(path->address, path->peer_address) < 0, fd, on = 1;

        if (getaddrinfo(listens ? path->address : path->peer_address, TCP_PORT, &hints, &address) != 0)
                errx(1, "both nodes need an address on %s", path->network);

        for (;;) {
                CHECK((fd = socket(address->ai_family, SOCK_STREAM, 0)) >= 0);
                if (listens || connect(fd, address->ai_addr, address->ai_addrlen) == 0)
                        break;
                close(fd);
                usleep(200000);
        }
        if (listens) {
                int listener = fd;

                CHECK(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0);
                CHECK(bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
                      listen(listener, 1) == 0);
                CHECK((fd = accept(listener, NULL, NULL)) >= 0);
                close(listener);
        }
        freeaddrinfo(address);
        return fd;
}

static uint32_t trade(int fd, uint32_t ours) {
        uint32_t word = htonl(ours);

        CHECK(send(fd, &word, sizeof(word), MSG_NOSIGNAL) == sizeof(word));
        CHECK(recv(fd, &word, sizeof(word), MSG_WAITALL) == sizeof(word));
        return ntohl(word);
}

static void create_queue_pair(struct connection *c, const struct rdmad_path *path) {
        struct ibv_device **devices = ibv_get_device_list(NULL);

        for (struct ibv_device **device = devices; device && *device; device++)
                if (strcmp(ibv_get_device_name(*device), path->device) == 0)
                        c->context = ibv_open_device(*device);
        CHECK(c->context);
        ibv_free_device_list(devices);

        CHECK(c->pd = ibv_alloc_pd(c->context));
        CHECK(c->cq = ibv_create_cq(c->context, 2, NULL, NULL, 0));
        CHECK(c->mr = ibv_reg_mr(c->pd, &c->buffers, sizeof(c->buffers), IBV_ACCESS_LOCAL_WRITE));

        struct ibv_qp_init_attr attributes = {
                .send_cq = c->cq,
                .recv_cq = c->cq,
                .cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
                .qp_type = IBV_QPT_RC,
                .sq_sig_all = 1,
        };
        CHECK(c->qp = ibv_create_qp(c->pd, &attributes));
}

static void connect_queue_pair(struct connection *c, const struct rdmad_path *path, int fd) {
        uint32_t peer_qp = trade(fd, c->qp->qp_num);
        uint32_t peer_lid = trade(fd, path->lid < 0 ? 0 : (uint32_t) path->lid); /* for InfiniBand */
        uint32_t peer_mtu = trade(fd, (uint32_t) path->path_mtu);
        uint32_t mtu = peer_mtu < (uint32_t) path->path_mtu ? peer_mtu : (uint32_t) path->path_mtu;

        struct ibv_qp_attr a = {
                .qp_state = IBV_QPS_INIT,
                .port_num = (uint8_t) path->port,
                .pkey_index = (uint16_t) path->pkey_index,
                .path_mtu = (enum ibv_mtu)(IBV_MTU_256 + __builtin_ctz(mtu / 256)),
                .dest_qp_num = peer_qp,
                .ah_attr.port_num = (uint8_t) path->port,
                .ah_attr.dlid = (uint16_t) peer_lid,
                .ah_attr.is_global = path->link == RDMAD_LINK_ROCE,
                .ah_attr.grh.sgid_index = (uint8_t) path->gid_index,
                .ah_attr.grh.traffic_class = path->traffic_class < 0 ? 0 : (uint8_t) path->traffic_class,
                .ah_attr.grh.hop_limit = 64,
                .min_rnr_timer = 12,
                .timeout = 18,
                .retry_cnt = 6,
                .rnr_retry = 6,
        };
        memcpy(a.ah_attr.grh.dgid.raw, path->peer_gid, sizeof(path->peer_gid));

        CHECK(ibv_modify_qp(c->qp, &a,
                            IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS) == 0);
        a.qp_state = IBV_QPS_RTR;
        CHECK(ibv_modify_qp(c->qp, &a,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0);
        a.qp_state = IBV_QPS_RTS;
        CHECK(ibv_modify_qp(c->qp, &a,
                            IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC) == 0);
}

static void trade_messages(struct connection *c, int fd) {
        struct ibv_sge in = { (uintptr_t) c->buffers.in, MESSAGE_SIZE, c->mr->lkey };
        struct ibv_sge out = { (uintptr_t) c->buffers.out, MESSAGE_SIZE, c->mr->lkey };
        struct ibv_recv_wr receiving = { .sg_list = &in, .num_sge = 1 }, *bad_receive;
        struct ibv_send_wr sending = { .sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad_send;
        struct ibv_wc completion;

        CHECK(ibv_post_recv(c->qp, &receiving, &bad_receive) == 0);
        trade(fd, 0); /* both are ready */
        CHECK(ibv_post_send(c->qp, &sending, &bad_send) == 0);

        for (int done = 0, n; done < 2; done += n) {
                CHECK((n = ibv_poll_cq(c->cq, 1, &completion)) >= 0);
                if (n == 0)
                        usleep(1000);
                else if (completion.status != IBV_WC_SUCCESS)
                        errx(1, "%s", ibv_wc_status_str(completion.status));
        }
        trade(fd, 0); /* neither needs the other's queue pair any more */
}

static void greet(const char *self, const struct rdmad_path *path) {
        struct connection c = { 0 };
        int fd = meet(path);

        snprintf(c.buffers.out, MESSAGE_SIZE, "hello from %s, GID index %d", self, path->gid_index);
        create_queue_pair(&c, path);
        connect_queue_pair(&c, path, fd);
        trade_messages(&c, fd);
        printf("%s port %d, GID index %d, MTU %d: %.200s\n", path->device, path->port, path->gid_index,
               path->path_mtu, c.buffers.in);
        fflush(stdout);

        ibv_destroy_qp(c.qp);
        ibv_dereg_mr(c.mr);
        ibv_destroy_cq(c.cq);
        ibv_dealloc_pd(c.pd);
        ibv_close_device(c.context);
        close(fd);
}

/* While the GID is away there is no path, which is only a reason to go on waiting. */
static void wait_for_move(rdmad *table, const char *peer, struct rdmad_path *path) {
        struct pollfd changed = { .fd = rdmad_get_fd(table), .events = POLLIN };
        int old = path->gid_index;

        if (changed.fd < 0)
                errx(1, "%s", rdmad_strerror(changed.fd));
        do
                CHECK(poll(&changed, 1, -1) > 0);
        while (rdmad_refresh(table) <= 0 || rdmad_resolve(table, peer, NULL, path, 1) < 0 ||
               path->gid_index == old);
}

int main(int argc, char *argv[]) {
        int follow = argc == 3 && strcmp(argv[1], "--follow") == 0, r;
        const char *peer = argv[argc - 1];
        struct rdmad_path path;
        rdmad *table;

        if (argc != 2 + follow)
                errx(2, "usage: rc-hello [--follow] PEER");

        r = rdmad_open(NULL, &table);
        if (r >= 0)
                r = rdmad_resolve(table, peer, NULL, &path, 1);
        if (r < 0)
                errx(1, "%s: %s", peer, rdmad_strerror(r));

        for (;;) {
                greet(rdmad_self(table) ? rdmad_node_name(table, rdmad_self(table)) : path.address, &path);
                if (!follow)
                        break;
                wait_for_move(table, peer, &path);
        }

        rdmad_close(table);
        return 0;
}
