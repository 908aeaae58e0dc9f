/* When a bond makes one RDMA device of a card's two functions. */

/* A queue pair that stands for a job. No program can make one, as the card has no provider. */

#include "labnic.h"

static struct ib_qp *job_start(struct ib_device *device) {
        struct ib_pd *pd = ib_alloc_pd(device, 0);
        struct ib_cq *cq = ib_create_cq(device, NULL, NULL, NULL, &(struct ib_cq_init_attr){ .cqe = 1 });
        struct ib_qp_init_attr attr = { .send_cq = cq,
                                        .recv_cq = cq,
                                        .qp_type = IB_QPT_UD,
                                        .port_num = 1,
                                        .cap = { .max_send_wr = 1, .max_recv_wr = 1 } };
        struct ib_qp *qp = IS_ERR(pd) || IS_ERR(cq) ? ERR_PTR(-ENOMEM) : ib_create_qp(pd, &attr);

        return WARN_ON(IS_ERR(qp)) ? NULL : qp;
}

static void job_end(struct ib_qp *qp) {
        struct ib_cq *cq = qp->recv_cq;
        struct ib_pd *pd = qp->pd;

        ib_destroy_qp(qp);
        ib_destroy_cq(cq);
        ib_dealloc_pd(pd);
}

void lab_job_update(struct lab_rdma *rdma, bool wanted) {
        if (wanted && !rdma->job)
                rdma->job = job_start(&rdma->device);
        if (!wanted && rdma->job) {
                job_end(rdma->job);
                rdma->job = NULL;
        }
}
