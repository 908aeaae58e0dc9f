/* SPDX-License-Identifier: MIT */
#pragma once

/* One end of a probe's connection. It only sends and receives: no memory is open to the other end. */

#include <rdma/rdma_cma.h>

#include "ipc/wire.h"
#include "model/local-endpoint.h"

/* Soft-RoCE takes 7 to mean for ever. */
#define CHANNEL_RETRIES 6

typedef enum Wire {
        WIRE_CM,    /* the queue pair that rdma_cm connects */
        WIRE_VERBS, /* connected by hand, from a LocalEndpoint */
        WIRE_COUNT,
} Wire;

typedef struct Channel {
        struct rdma_cm_id *id;
        struct ibv_pd *pd;
        struct ibv_comp_channel *completions;
        struct ibv_cq *cq;
        struct ibv_mr *mr;
        struct ibv_qp *qps[WIRE_COUNT];
        struct Buffers *buffers;
} Channel;

/* An event of rdma_cm that has been acknowledged, so that its id can be destroyed. */
typedef struct CmEvent {
        struct rdma_cm_id *id;
        enum rdma_cm_event_type type;
        int status;
        int hello_result; /* of decoding the private data */
        Message hello;
} CmEvent;

typedef struct Arrival {
        Wire wire;
        enum ibv_wc_status status;
        Message message; /* good until the next is sent */
} Arrival;

DEFINE_CLEANUP(struct rdma_event_channel *, rdma_destroy_event_channel)

/* Neither blocks. The second gives -EAGAIN if there is no event. */
int cm_open(struct rdma_event_channel **ret);
int cm_next_event(struct rdma_event_channel *events, CmEvent *ret);

struct sockaddr_storage address_to_socket(const Address *address, uint16_t port, uint32_t ifindex);
Address address_from_socket(const struct sockaddr *address);

/* Makes what WIRE_CM needs, once `id` is set and has a device. */
int channel_open(Channel *channel);
/* Destroys the id too. */
void channel_close(Channel *channel);

/* For poll(); -1 until the channel is open. */
int channel_fd(const Channel *channel);

/* Makes WIRE_VERBS. -ESTALE if rdma_cm's port does not have the endpoint's GID at its index. */
int channel_add_pair(Channel *channel, const LocalEndpoint *local);
/* With `peer_gid` NULL or none, the pair connects to the GID that rdma_cm found. */
int channel_connect_pair(Channel *channel, const LocalEndpoint *local, const Address *peer_gid,
                         uint32_t qp_number);

int channel_send(Channel *channel, Wire wire, const Message *message);

/* 1 for a message, 0 if there is none yet; -ECOMM if a send or a receive failed, with its status in `ret`;
 * or as message_decode(). */
int channel_receive(Channel *channel, Arrival *ret);

/* The milliseconds until a value of now(), for poll(). */
int poll_timeout(uint64_t deadline);
