/* SPDX-License-Identifier: MIT */

#include "rdmactl/fabric/session.h"

#define ECHOES 5U
#define RETRY_PAUSE (250 * USEC_PER_MSEC)
#define RETRIES_MAX 4U

/* The reason in a rejection that an application has made; any other is the kernel's. */
#define REJECTED_BY_CONSUMER 28
#define REJECTED_NO_LISTENER 8

static void fail_call(ProbeSession *x, const char *call, int r) {
        probe_fail(x->probe, CAUSE_LOCAL, "%s: %s", call, strerror(-r));
}

static bool mtus_differ(const Probe *probe) {
        return probe->peer_mtu > 0 && (int32_t) probe->peer_mtu != probe->path.local->mtu;
}

/* What it means that a step gets no answer. */
static ProbeCause cause_of_silence(const Probe *probe) {
        switch (probe->step) {
        case PROBE_LINK:
        case PROBE_ROUTE:
                return CAUSE_NO_PATH_RECORD;
        case PROBE_ADDRESS:
                return CAUSE_NO_NEIGHBOUR;
        case PROBE_CONNECT:
                return CAUSE_DROPPED;
        case PROBE_SMALL:
        case PROBE_SUMMARY:
                return CAUSE_DATA_DROPPED;
        case PROBE_FULL_MTU:
        case PROBE_VERBS_FULL_MTU:
                return mtus_differ(probe) ? CAUSE_MTU_MISMATCH : CAUSE_LARGE_DROPPED;
        case PROBE_VERBS_CONNECT:
                return CAUSE_REMOTE;
        case PROBE_VERBS_SMALL:
                return CAUSE_WRONG_PATH;
        }
        abort();
}

/* Half of what is left, so that the kernel's verdict comes before our deadline. */
static int resolve_timeout(const ProbeSession *x) {
        return MAX(poll_timeout(x->deadline) / 2, 1);
}

/* The source is bound, since with two ports in one subnet the kernel may pick the other. */
void probe_session_begin(ProbeSession *x) {
        const Path *path = &x->probe->path;
        uint32_t ifindex = path->local->ifindex;
        struct sockaddr_storage from = address_to_socket(&path->local->address.address, 0, ifindex);
        struct sockaddr_storage to = address_to_socket(&path->peer_address, WIRE_PORT, ifindex);

        x->probe->step = PROBE_ADDRESS;
        x->retry_at = 0;

        if (rdma_create_id(x->events, &x->channel.id, x, RDMA_PS_TCP) < 0)
                fail_call(x, "rdma_create_id", negative_errno());
        else if (rdma_resolve_addr(x->channel.id, (struct sockaddr *) &from, (struct sockaddr *) &to,
                                   resolve_timeout(x)) < 0)
                fail_call(x, "rdma_resolve_addr", negative_errno());
}

static void connect_to_peer(ProbeSession *x) {
        uint8_t data[WIRE_HEADER_SIZE];
        struct rdma_conn_param parameters = {
                .private_data = data,
                .private_data_len = (uint8_t) message_encode(&(Message){ .type = MESSAGE_HELLO }, data),
                .retry_count = CHANNEL_RETRIES,
                .rnr_retry_count = CHANNEL_RETRIES,
        };
        int r;

        x->probe->step = PROBE_CONNECT;

        r = channel_open(&x->channel);
        if (r < 0)
                fail_call(x, "making a queue pair", r);
        else if (rdma_connect(x->channel.id, &parameters) < 0)
                fail_call(x, "rdma_connect", negative_errno());
}

static Wire wire_of(ProbeStep step) {
        return step == PROBE_VERBS_SMALL || step == PROBE_VERBS_FULL_MTU ? WIRE_VERBS : WIRE_CM;
}

static void send_request(ProbeSession *x, ProbeStep step, Message request) {
        int r;

        request.sequence = x->request.sequence + 1;
        x->request = request;
        x->probe->step = step;
        x->sent_at = now();

        r = channel_send(&x->channel, wire_of(step), &request);
        if (r < 0)
                fail_call(x, "ibv_post_send", r);
}

static void send_small(ProbeSession *x, ProbeStep step) {
        send_request(x, step, (Message){ .type = MESSAGE_ECHO, .size = WIRE_SMALL_SIZE });
}

/* Sends at the larger of the two MTUs, so that each end sends the largest packet that it ever would. */
static void send_full(ProbeSession *x, ProbeStep step) {
        int32_t mtu = MAX(x->probe->path.local->mtu, (int32_t) x->probe->peer_mtu);
        size_t size = mtu_is_valid((size_t) mtu) ? (size_t) mtu : WIRE_SIZE_MAX;

        send_request(x, step, (Message){ .type = MESSAGE_ECHO, .size = size });
}

static void ask_for_pair(ProbeSession *x) {
        int r;

        x->probe->step = PROBE_VERBS_CONNECT;

        r = channel_add_pair(&x->channel, x->probe->path.local);
        if (r == -ESTALE)
                probe_fail(x->probe, CAUSE_WRONG_PATH, "rdma_cm goes by %s port %u, which lacks that GID",
                           ibv_get_device_name(x->channel.id->verbs->device), x->channel.id->port_num);
        else if (r < 0)
                fail_call(x, "making a queue pair", r);
        else
                send_request(
                        x, PROBE_VERBS_CONNECT,
                        (Message){ .type = MESSAGE_PAIR, .qp_number = x->channel.qps[WIRE_VERBS]->qp_num });
}

static void take_pair(ProbeSession *x, const Message *reply) {
        const Path *path = &x->probe->path;
        int r;

        r = channel_connect_pair(&x->channel, path->local, &path->peer_gid, reply->qp_number);
        if (r < 0)
                probe_fail(x->probe, CAUSE_WRONG_PATH, "ibv_modify_qp: %s", strerror(-r));
        else
                send_small(x, PROBE_VERBS_SMALL);
}

static void take_echo(ProbeSession *x) {
        Probe *probe = x->probe;
        int64_t latency = (int64_t) (now() - x->sent_at);

        probe->latency = probe->latency < 0 ? latency : MIN(probe->latency, latency);
        if (++x->n_echoes < ECHOES)
                send_small(x, PROBE_SMALL);
        else
                send_full(x, PROBE_FULL_MTU);
}

static void take_chunk(ProbeSession *x, const Message *reply) {
        uint32_t end = reply->offset + (uint32_t) message_chunk_size(reply);

        if (!x->summary) {
                x->summary = arena_alloc(x->summaries, reply->total + 1);
                x->summary_size = reply->total;
        }
        if (reply->offset != x->request.offset || reply->total != x->summary_size) {
                probe_fail(x->probe, CAUSE_PROTOCOL, "the pieces of the summary do not fit together");
                return;
        }

        memcpy(x->summary + reply->offset, reply->chunk, message_chunk_size(reply));
        if (end < reply->total) {
                send_request(x, PROBE_SUMMARY, (Message){ .type = MESSAGE_SUMMARY, .offset = end });
                return;
        }

        x->probe->summary = x->summary;
        x->probe->state = PROBE_PASSED;
}

static void take_reply(ProbeSession *x, const Message *reply) {
        Probe *probe = x->probe;

        if (probe->step == PROBE_SUMMARY)
                take_chunk(x, reply);
        else if (probe->step == PROBE_SMALL)
                take_echo(x);
        else if (probe->step == PROBE_FULL_MTU && probe->path.local->link != LINK_IWARP)
                ask_for_pair(x); /* only rdma_cm can connect iWARP */
        else if (probe->step == PROBE_VERBS_CONNECT)
                take_pair(x, reply);
        else if (probe->step == PROBE_VERBS_SMALL)
                send_full(x, PROBE_VERBS_FULL_MTU);
        else if (probe->step == PROBE_VERBS_FULL_MTU && mtus_differ(probe))
                /* Not every device checks a packet's length, but the two ends must agree on it. */
                probe_fail(probe, CAUSE_MTU_MISMATCH, "the message passed, but between unequal MTUs");
        else
                probe->state = PROBE_PASSED;
}

static bool is_awaited(const ProbeSession *x, const Arrival *arrival) {
        const Message *m = &arrival->message;

        return m->is_reply && m->type == x->request.type && m->sequence == x->request.sequence &&
               m->size == (x->request.size ?: WIRE_SMALL_SIZE) && arrival->wire == wire_of(x->probe->step);
}

void probe_session_on_completion(ProbeSession *x) {
        Probe *probe = x->probe;

        while (probe->state == PROBE_PENDING) {
                Arrival arrival = {};

                int r = channel_receive(&x->channel, &arrival);
                if (r == 0)
                        return;

                if (r == -ECOMM)
                        probe_fail(probe, cause_of_silence(probe), "completion status %d, %s",
                                   arrival.status, ibv_wc_status_str(arrival.status));
                else if (r == -EBADMSG || r == -EPROTONOSUPPORT || (r > 0 && !is_awaited(x, &arrival)))
                        probe_fail(probe, CAUSE_PROTOCOL, "the reply does not match the request");
                else if (r < 0)
                        fail_call(x, "polling for completions", r);
                else if (arrival.message.refusal != REFUSAL_NONE)
                        probe_fail(probe, CAUSE_REMOTE, "the responder refused the request");
                else
                        take_reply(x, &arrival.message);
        }
}

static void fail_event(ProbeSession *x, ProbeCause cause, const CmEvent *event) {
        const char *name = rdma_event_str(event->type);

        if (event->status < 0)
                probe_fail(x->probe, cause, "%s, %s", name, strerror(-event->status));
        else
                probe_fail(x->probe, cause, "%s, status %d", name, event->status);
}

static ProbeCause cause_of_rejection(const CmEvent *event) {
        static const ProbeCause causes[] = {
                [REFUSAL_NONE] = CAUSE_PROTOCOL,     [REFUSAL_VERSION] = CAUSE_PROTOCOL,
                [REFUSAL_STRANGER] = CAUSE_STRANGER, [REFUSAL_BUSY] = CAUSE_BUSY,
                [REFUSAL_FAILED] = CAUSE_REMOTE,
        };

        if (event->hello_result >= 0)
                return causes[event->hello.refusal];
        if (event->hello_result == -EPROTONOSUPPORT)
                return CAUSE_PROTOCOL;
        if (event->status == REJECTED_NO_LISTENER || event->status == REJECTED_BY_CONSUMER ||
            event->status < 0)
                return CAUSE_NO_RESPONDER;
        return CAUSE_REMOTE;
}

/* A responder is away for a moment whenever it lets go of its devices. */
static void take_rejection(ProbeSession *x, const CmEvent *event) {
        ProbeCause cause = cause_of_rejection(event);
        bool may_pass = cause == CAUSE_BUSY || (cause == CAUSE_NO_RESPONDER && x->n_retries++ < RETRIES_MAX);

        if (!may_pass || now() + 4 * RETRY_PAUSE > x->deadline) {
                fail_event(x, cause, event);
                return;
        }

        channel_close(&x->channel);
        x->retry_at = now() + RETRY_PAUSE;
}

static void take_connection(ProbeSession *x, const CmEvent *event) {
        if (event->hello_result < 0) {
                fail_event(x, CAUSE_PROTOCOL, event);
                return;
        }

        x->probe->peer_mtu = event->hello.mtu;
        if (x->summaries)
                send_request(x, PROBE_SUMMARY, (Message){ .type = MESSAGE_SUMMARY });
        else
                send_small(x, PROBE_SMALL);
}

void probe_session_on_event(ProbeSession *x, const CmEvent *event) {
        Probe *probe = x->probe;

        switch (event->type) {
        case RDMA_CM_EVENT_ADDR_RESOLVED:
                probe->step = PROBE_ROUTE;
                if (rdma_resolve_route(x->channel.id, resolve_timeout(x)) < 0)
                        probe_fail(probe, CAUSE_NO_PATH_RECORD, "rdma_resolve_route: %m");
                break;
        case RDMA_CM_EVENT_ROUTE_RESOLVED:
                connect_to_peer(x);
                break;
        case RDMA_CM_EVENT_ESTABLISHED:
                take_connection(x, event);
                break;
        case RDMA_CM_EVENT_REJECTED:
                take_rejection(x, event);
                break;
        case RDMA_CM_EVENT_DEVICE_REMOVAL:
        case RDMA_CM_EVENT_ADDR_CHANGE:
                fail_event(x, CAUSE_LINK_DOWN, event);
                break;
        default:
                /* Any other event ends the probe. A responder disconnects when its reply does not get
                 * through. */
                if (event->type == RDMA_CM_EVENT_ADDR_ERROR && event->status == -ENETUNREACH) {
                        probe->step = PROBE_ROUTE;
                        fail_event(x, CAUSE_NO_ROUTE, event);
                } else
                        fail_event(x, cause_of_silence(probe), event);
        }
}

void probe_session_on_time(ProbeSession *x) {
        if (x->retry_at > 0)
                probe_session_begin(x);
        else
                probe_fail(x->probe, cause_of_silence(x->probe), "no %s within %.3g s",
                           x->probe->step <= PROBE_CONNECT ? "rdma_cm event" : "reply",
                           (double) (x->deadline - x->begun_at) / USEC_PER_SEC);
}
