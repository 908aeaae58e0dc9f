/* Just enough verbs for the kernel's own users, the management layer and IPoIB, to start and stop.
 * Sends fail and nothing is ever received. */

#include "labnic.h"

#define FIRST_QP_NUMBER 0x100

struct lab_pd {
        struct ib_pd pd;
};

struct lab_ah {
        struct ib_ah ah;
};

struct lab_context {
        struct ib_ucontext context;
};

struct lab_cq {
        struct ib_cq cq;
        spinlock_t lock; /* also covers the receives of the queue pairs that complete here */
        struct lab_qp *flushing;
};

struct lab_qp {
        struct ib_qp qp;
        enum ib_qp_state state;
        u64 *receives;
        u32 n_receives;
        u32 max_receives;
};

static struct lab_cq *cq_of(struct ib_cq *cq) {
        return container_of(cq, struct lab_cq, cq);
}

static struct lab_qp *qp_of(struct ib_qp *qp) {
        return container_of(qp, struct lab_qp, qp);
}

/* Having this verb gives the device a uverbs node, like a real card whose provider is missing. With the
 * switch, a program that needs no provider can hold a context. */
static int alloc_context(struct ib_ucontext *context, struct ib_udata *udata) {
        return lab_rdma_of(context->device)->function->switches.contexts ? 0 : -EOPNOTSUPP;
}

static void release_context(struct ib_ucontext *context) {
}

static int alloc_or_free_pd(struct ib_pd *pd, struct ib_udata *udata) {
        return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata) {
        return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags) {
        return 0;
}

/* The core offers a device to kernel users only if it has the three verbs for memory regions. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access) {
        return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *register_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
#if LINUX_7_3
                                 struct ib_dmah *handle,
#endif
                                 struct ib_udata *udata) {
        return ERR_PTR(-EOPNOTSUPP);
}

static int deregister_mr(struct ib_mr *mr, struct ib_udata *udata) {
        return -EOPNOTSUPP;
}

#if LINUX_6_12
typedef struct uverbs_attr_bundle cq_user_data;
#else
typedef struct ib_udata cq_user_data;
#endif

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, cq_user_data *user_data) {
        cq->cqe = (int) attr->cqe;
        spin_lock_init(&cq_of(cq)->lock);
        return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata) {
        return 0;
}

static int notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags) {
        return 0;
}

/* IPoIB waits five seconds at each link-down unless it gets its receive buffers back. */
static int poll_cq(struct ib_cq *ib_cq, int room, struct ib_wc *completions) {
        struct lab_cq *cq = cq_of(ib_cq);
        struct lab_qp *qp;
        unsigned long flags;
        int n = 0;

        spin_lock_irqsave(&cq->lock, flags);
        qp = cq->flushing;
        while (qp && qp->n_receives > 0 && n < room)
                completions[n++] = (struct ib_wc){
                        .wr_id = qp->receives[--qp->n_receives],
                        .status = IB_WC_WR_FLUSH_ERR,
                        .opcode = IB_WC_RECV,
                        .qp = &qp->qp,
                };
        spin_unlock_irqrestore(&cq->lock, flags);
        return n;
}

static int create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *attr, struct ib_udata *udata) {
        struct lab_qp *qp = qp_of(ib_qp);

        if (attr->qp_type == IB_QPT_SMI || attr->qp_type == IB_QPT_GSI)
                ib_qp->qp_num = attr->qp_type == IB_QPT_GSI;
        else if (attr->qp_type == IB_QPT_UD)
                ib_qp->qp_num = FIRST_QP_NUMBER +
                                atomic_inc_return(&lab_rdma_of(ib_qp->device)->last_qp_number);
        else
                return -EOPNOTSUPP;

        qp->max_receives = attr->cap.max_recv_wr;
        qp->receives = kcalloc(qp->max_receives, sizeof(*qp->receives), GFP_KERNEL);
        return qp->receives ? 0 : -ENOMEM;
}

static void qp_set_state(struct lab_qp *qp, enum ib_qp_state state) {
        struct lab_cq *cq = cq_of(qp->qp.recv_cq);
        unsigned long flags;

        spin_lock_irqsave(&cq->lock, flags);
        qp->state = state;
        if (state == IB_QPS_ERR)
                cq->flushing = qp;
        else if (cq->flushing == qp)
                cq->flushing = NULL;
        if (state == IB_QPS_RESET)
                qp->n_receives = 0;
        spin_unlock_irqrestore(&cq->lock, flags);
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata) {
        if (mask & IB_QP_STATE)
                qp_set_state(qp_of(qp), attr->qp_state);
        return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init_attr) {
        *attr = (struct ib_qp_attr){ .qp_state = qp_of(qp)->state, .port_num = 1 };
        *init_attr = (struct ib_qp_init_attr){ .qp_type = qp->qp_type };
        return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata) {
        qp_set_state(qp_of(qp), IB_QPS_RESET);
        kfree(qp_of(qp)->receives);
        return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *request, const struct ib_send_wr **bad) {
        *bad = request;
        return -ENETDOWN;
}

static int post_receive(struct ib_qp *ib_qp, const struct ib_recv_wr *request,
                        const struct ib_recv_wr **bad) {
        struct lab_cq *cq = cq_of(ib_qp->recv_cq);
        struct lab_qp *qp = qp_of(ib_qp);
        unsigned long flags;

        spin_lock_irqsave(&cq->lock, flags);
        for (; request && qp->n_receives < qp->max_receives; request = request->next)
                qp->receives[qp->n_receives++] = request->wr_id;
        spin_unlock_irqrestore(&cq->lock, flags);

        *bad = request;
        return request ? -ENOMEM : 0;
}

const struct ib_device_ops lab_verbs_ops = {
        .alloc_pd = alloc_or_free_pd,
        .alloc_ucontext = alloc_context,
        .create_ah = create_ah,
        .create_cq = create_cq,
        .create_qp = create_qp,
        .dealloc_pd = alloc_or_free_pd,
        .dealloc_ucontext = release_context,
        .dereg_mr = deregister_mr,
        .destroy_ah = destroy_ah,
        .destroy_cq = destroy_cq,
        .destroy_qp = destroy_qp,
        .disassociate_ucontext = release_context,
        .get_dma_mr = get_dma_mr,
        .modify_qp = modify_qp,
        .poll_cq = poll_cq,
        .post_recv = post_receive,
        .post_send = post_send,
        .query_qp = query_qp,
        .reg_user_mr = register_mr,
        .req_notify_cq = notify_cq,

        INIT_RDMA_OBJ_SIZE(ib_ah, lab_ah, ah),
        INIT_RDMA_OBJ_SIZE(ib_cq, lab_cq, cq),
        INIT_RDMA_OBJ_SIZE(ib_pd, lab_pd, pd),
        INIT_RDMA_OBJ_SIZE(ib_qp, lab_qp, qp),
        INIT_RDMA_OBJ_SIZE(ib_ucontext, lab_context, context),
};
