/* SPDX-License-Identifier: MIT */

/* The self-test: what an application does at its start, with the port as its own peer. */

#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/driver.h"
#include "rdmactl/doctor/collect/child.h"
#include "rdmactl/doctor/collect/collect.h"

#define SELF_TEST_TIMEOUT_SECONDS 10
#define COMPLETION_TIMEOUT (3 * USEC_PER_SEC)
#define MTU_MAX 4096
#define HOP_LIMIT 64

typedef struct Outcome {
        bool begun;
        Answer works;
        char detail[128];
} Outcome;

typedef struct Bench {
        const Attachment *at;
        const Gid *gid;
        unsigned steps; /* a bit for each SelfTestStep to take */
        Outcome outcomes[SELF_TEST_DCT + 1];

        /* Only the child uses the members from here on. */
        Outcome *outcome;
        struct ibv_context *context;
        struct ibv_port_attr port;
        struct ibv_pd *pd;
        struct ibv_cq *cq;
        struct ibv_mr *mr;
        struct ibv_qp *qp;
} Bench;

static Answer conclude(Bench *b, Answer answer, const char *what, const char *why) {
        (void) snprintf(b->outcome->detail, sizeof(b->outcome->detail), "%s: %s", what, why);
        return answer;
}

static Answer fail(Bench *b, const char *call, int problem) {
        return conclude(b, ANSWER_NO, call, strerror(problem));
}

static Answer try_open(Bench *b) {
        b->context = device_open(b->at->device);
        if (!b->context)
                return fail(b, "ibv_open_device", errno);

        int r = ibv_query_port(b->context, (uint8_t) b->at->port->number, &b->port);
        if (r != 0)
                return fail(b, "ibv_query_port", r);

        b->pd = ibv_alloc_pd(b->context);
        return b->pd ? ANSWER_YES : fail(b, "ibv_alloc_pd", errno);
}

static Answer try_resources(Bench *b) {
        b->cq = ibv_create_cq(b->context, 2, NULL, NULL, 0);
        if (!b->cq)
                return fail(b, "ibv_create_cq", errno);

        b->mr = ibv_reg_mr(b->pd, xcalloc(2, MTU_MAX), (size_t) 2 * MTU_MAX, IBV_ACCESS_LOCAL_WRITE);
        if (!b->mr)
                return fail(b, "ibv_reg_mr", errno);

        struct ibv_qp_init_attr attributes = {
                .send_cq = b->cq,
                .recv_cq = b->cq,
                .qp_type = IBV_QPT_RC,
                .cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
        };
        b->qp = ibv_create_qp(b->pd, &attributes);
        if (!b->qp && errno == EOPNOTSUPP)
                return conclude(b, ANSWER_UNKNOWN, "ibv_create_qp",
                                "the device has no reliable connections");
        return b->qp ? ANSWER_YES : fail(b, "ibv_create_qp", errno);
}

static struct ibv_ah_attr path_to_self(const Bench *b) {
        struct ibv_ah_attr path = {
                .port_num = (uint8_t) b->at->port->number,
                .dlid = b->port.lid,
                .is_global = b->port.link_layer == IBV_LINK_LAYER_ETHERNET ||
                             (b->port.flags & IBV_QPF_GRH_REQUIRED),
                .grh = { .sgid_index = (uint8_t) b->gid->index, .hop_limit = HOP_LIMIT },
        };

        memcpy(path.grh.dgid.raw, b->gid->gid.bytes, sizeof(path.grh.dgid.raw));
        return path;
}

static Answer try_address_handle(Bench *b) {
        struct ibv_ah_attr path = path_to_self(b);

        return ibv_create_ah(b->pd, &path) ? ANSWER_YES : fail(b, "ibv_create_ah", errno);
}

static int move_to_init(const Bench *b, struct ibv_qp *qp) {
        struct ibv_qp_attr attributes = {
                .qp_state = IBV_QPS_INIT,
                .port_num = (uint8_t) b->at->port->number,
                .pkey_index = b->at->pkey ? (uint16_t) b->at->pkey->index : 0,
                .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        };

        return ibv_modify_qp(qp, &attributes,
                             IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

static Answer move_to_rtr(Bench *b, struct ibv_qp *qp, int further_fields) {
        struct ibv_qp_attr attributes = {
                .qp_state = IBV_QPS_RTR,
                .path_mtu = b->port.active_mtu,
                .dest_qp_num = qp->qp_num,
                .max_dest_rd_atomic = 1,
                .min_rnr_timer = 12,
                .ah_attr = path_to_self(b),
        };
        int r;

        /* A DCT takes its GID index and hop limit from the global header. */
        attributes.ah_attr.is_global |= qp != b->qp;

        r = move_to_init(b, qp);
        if (r != 0)
                return fail(b, "ibv_modify_qp to INIT", r);

        r = ibv_modify_qp(qp, &attributes,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER |
                                  further_fields);
        return r == 0 ? ANSWER_YES : fail(b, "ibv_modify_qp to RTR", r);
}

static Answer try_rtr(Bench *b) {
        return move_to_rtr(b, b->qp, IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC);
}

/* With 7 retries, Soft-RoCE would never give up. */
static int move_to_rts(const Bench *b) {
        struct ibv_qp_attr attributes = {
                .qp_state = IBV_QPS_RTS, .timeout = 16, .retry_cnt = 6, .rnr_retry = 6, .max_rd_atomic = 1
        };

        return ibv_modify_qp(b->qp, &attributes,
                             IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

static int post_message(const Bench *b, uint32_t size) {
        struct ibv_sge from = { (uintptr_t) b->mr->addr, size, b->mr->lkey };
        struct ibv_sge to = { from.addr + MTU_MAX, size, b->mr->lkey };
        struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 }, *bad_receive;
        struct ibv_send_wr *bad_send, send = {
                .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED
        };

        return ibv_post_recv(b->qp, &receive, &bad_receive) ?: ibv_post_send(b->qp, &send, &bad_send);
}

static Answer await_completions(Bench *b, int n) {
        uint64_t deadline = now() + COMPLETION_TIMEOUT;

        while (n > 0) {
                bool late = now() > deadline;
                struct ibv_wc completion;

                if (ibv_poll_cq(b->cq, 1, &completion) > 0) {
                        if (completion.status != IBV_WC_SUCCESS)
                                return conclude(b, ANSWER_NO, "completion",
                                                ibv_wc_status_str(completion.status));
                        n--;
                } else if (late)
                        return conclude(b, ANSWER_NO, "completion", "none came");
                else
                        usleep(USEC_PER_MSEC);
        }
        return ANSWER_YES;
}

static Answer try_loopback(Bench *b) {
        uint32_t size = MIN(128U << b->port.active_mtu, MTU_MAX);
        uint8_t *message = b->mr->addr;
        int r;

        if (b->at->pkey && !(b->at->pkey->pkey & PKEY_FULL_MEMBER))
                return conclude(b, ANSWER_UNKNOWN, "loopback",
                                "a limited member of a partition cannot reach itself");

        for (uint32_t i = 0; i < size; i++)
                message[i] = (uint8_t) (i % 251 + 1);

        r = move_to_rts(b);
        if (r != 0)
                return fail(b, "ibv_modify_qp to RTS", r);

        r = post_message(b, size);
        if (r != 0)
                return fail(b, "ibv_post_send", r);
        if (await_completions(b, 2) != ANSWER_YES)
                return ANSWER_NO;

        return memcmp(message, message + MTU_MAX, size) == 0
                       ? ANSWER_YES
                       : conclude(b, ANSWER_NO, "loopback", "the message arrived changed");
}

/* libmlx5 is loaded here and not linked, so that rdmactl starts without it. */
static Answer try_dct(Bench *b) {
        void *library = dlopen("libmlx5.so.1", RTLD_NOW);
        __typeof__(mlx5dv_create_qp) *create_qp = library ? dlsym(library, "mlx5dv_create_qp") : NULL;

        if (!create_qp)
                return conclude(b, ANSWER_UNKNOWN, "libmlx5.so.1", "it is not installed");

        struct ibv_qp_init_attr_ex attributes = {
                .send_cq = b->cq,
                .recv_cq = b->cq,
                .srq = ibv_create_srq(b->pd,
                                      &(struct ibv_srq_init_attr){ .attr = { .max_wr = 1, .max_sge = 1 } }),
                .qp_type = IBV_QPT_DRIVER,
                .comp_mask = IBV_QP_INIT_ATTR_PD,
                .pd = b->pd,
        };
        if (!attributes.srq)
                return fail(b, "ibv_create_srq", errno);

        struct mlx5dv_qp_init_attr dc = {
                .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
                .dc_init_attr = { .dc_type = MLX5DV_DCTYPE_DCT, .dct_access_key = 1 },
        };
        struct ibv_qp *dct = create_qp(b->context, &attributes, &dc);
        return dct ? move_to_rtr(b, dct, 0) : fail(b, "mlx5dv_create_qp", errno);
}

static void run_steps(void *state) {
        static Answer (*const steps[])(Bench *) = {
                [SELF_TEST_OPEN] = try_open,
                [SELF_TEST_RESOURCES] = try_resources,
                [SELF_TEST_ADDRESS_HANDLE] = try_address_handle,
                [SELF_TEST_RTR] = try_rtr,
                [SELF_TEST_LOOPBACK] = try_loopback,
                [SELF_TEST_DCT] = try_dct,
        };
        Bench *b = state;

        for (size_t step = 0; step < ELEMENTSOF(steps); step++) {
                if (!(b->steps & 1U << step))
                        continue;

                b->outcome = &b->outcomes[step];
                *b->outcome = (Outcome){ .begun = true, .works = ANSWER_NO };
                b->outcome->works = steps[step](b);

                /* Each step builds on those before it, but a DCT needs no loopback. */
                if (b->outcome->works != ANSWER_YES && step != SELF_TEST_LOOPBACK)
                        return;
        }
}

static void run_self_test(Collector *c, const Attachment *at, const Gid *gid, unsigned steps) {
        Bench bench = { .at = at, .gid = gid, .steps = steps };
        ChildEnd end = child_run(run_steps, &bench, sizeof(bench), SELF_TEST_TIMEOUT_SECONDS);
        const char *silence = end == CHILD_TIMED_OUT ? "it did not return in time" : "the trial crashed";
        Evidence *e = c->evidence;

        for (size_t step = 0; step < ELEMENTSOF(bench.outcomes); step++) {
                const Outcome *outcome = &bench.outcomes[step];
                const char *detail = isempty(outcome->detail) ? silence : outcome->detail;

                if (outcome->begun)
                        *ARENA_APPEND(c->arena, e->self_tests, e->n_self_tests) = (SelfTest){
                                .device = at->device->name,
                                .port = at->port->number,
                                .gid_index = gid ? gid->index : 0,
                                .step = (SelfTestStep) step,
                                .works = outcome->works,
                                .detail = outcome->works == ANSWER_YES ? NULL
                                                                       : arena_strdup(c->arena, detail),
                        };
        }
}

/* iWARP connects only through rdma_cm, and the verbs have 8 bits for a GID's index. */
static unsigned choose_steps(const Host *host, const CheckedPort *checked) {
        unsigned steps = 1U << SELF_TEST_OPEN | 1U << SELF_TEST_RESOURCES;

        if (!checked_is_active(checked) || !checked->at.gid || checked->at.gid->index > UINT8_MAX ||
            checked->at.network->link == LINK_IWARP)
                return steps;

        steps |= 1U << SELF_TEST_ADDRESS_HANDLE | 1U << SELF_TEST_RTR | 1U << SELF_TEST_LOOPBACK;
        if (driver_of_device(host, checked->at.device)->habits & HABIT_DCT)
                steps |= 1U << SELF_TEST_DCT;
        return steps;
}

static void try_fixed_indexes(Collector *c, const CheckedPort *checked) {
        bool tried[UINT8_MAX + 1] = {};

        FOREACH(profile, c->profiles->items, c->profiles->n) {
                const Gid *gid = port_gid_at(checked->at.port, (uint32_t) profile->gid_index);

                if (gid && gid != checked->at.gid && !TAKE(tried[gid->index], true))
                        run_self_test(c, &checked->at, gid,
                                      1U << SELF_TEST_OPEN | 1U << SELF_TEST_ADDRESS_HANDLE);
        }
}

void collect_self_tests(Collector *c) {
        CheckedPorts ports = checked_ports_find(c->view, c->arena);

        FOREACH(checked, ports.items, ports.n) {
                if (!checked->at.port || checked->at.device->no_verbs)
                        continue;

                run_self_test(c, &checked->at, checked->at.gid, choose_steps(c->view->host, checked));
                if (checked_is_used(checked) && checked_is_roce(checked))
                        try_fixed_indexes(c, checked);
        }
}
