/* SPDX-License-Identifier: MIT */

/* Every enum ibv_wc_status, by its name and in the words of libibverbs, the kernel and UCX. */

#include <infiniband/verbs.h>

#include "rdmactl/explain/catalogue.h"

// clang-format off
const Patterns status_forms = PATTERNS(
        "got completion with error #",                               /* NCCL, MVAPICH */
        "got completion from peer*with error #",
        "got completion from peer*with status #",
        "failed status*# wr_id",                                     /* perftest */
        "failed status*# for wr_id",                                 /* ibv_rc_pingpong */
        "cq completion failed status #",                             /* rping */
        "status number # for wr_id",                                 /* Open MPI */
        "error on cq*status #", "wc error*status #",                 /* SPDK */
        "completion failure on sockfd*status #",                     /* LineFS, RedN */
        "wc error # message", "for cqe*failed with status*#",        /* the kernel */
        "failed send event status #", "failed recv event status #", "failed cm send event status #",
        "wc status #", "wc.status #", "wc->status #", "wc_status #");

const Patterns loose_status_forms = PATTERNS("completion*status #", "completion with error #", "cqe*status #");

const Patterns syndrome_forms = PATTERNS("synd # vend", "syndrome # vendor syndrome");

/* Words that any program uses count only where UCX, Mooncake and libfabric put a status. */
#define VAGUE(text) "send completion with error " text, "failed for slice*" text, "prov_err " text

#define RELIABLE_DATAGRAM \
        .meaning = "This status belongs to reliable datagrams, which libibverbs does not offer. The program " \
                   "probably read a completion that ibv_poll_cq() had not filled in.", \
        .causes = CAUSES(MAYBE("application.arguments"), MAYBE("stack.mixed"))

const Fault completion_faults[] = {
        { .id = "completion.local-length", .number = IBV_WC_LOC_LEN_ERR,
          .says = PATTERNS("wc_loc_len_err"),
          .hints = PATTERNS("local length error"),
          .meaning = "Local length error: a message did not fit the receive buffer, or is longer than the port allows.",
          .causes = CAUSES(SURELY("application.length")) },

        { .id = "completion.local-qp-operation", .number = IBV_WC_LOC_QP_OP_ERR,
          .says = PATTERNS("wc_loc_qp_op_err", "local qp operation error", "local qp operation err"),
          .meaning = "Local QP operation error: the NIC found a work request malformed.",
          .causes = CAUSES(MAYBE("application.request"),
                           WHEN("application.queue-size", "several threads post to the queue pair")) },

        { .id = "completion.local-eec-operation", .number = IBV_WC_LOC_EEC_OP_ERR,
          .says = PATTERNS("wc_loc_eec_op_err", "local ee context operation error"),
          RELIABLE_DATAGRAM },

        { .id = "completion.local-protection", .number = IBV_WC_LOC_PROT_ERR,
          .says = PATTERNS("wc_loc_prot_err", "local protection error"),
          .meaning = "Local protection error: a buffer of this side's work request is not in the memory region "
                     "that its lkey names, or the region forbids the access.",
          .causes = CAUSES(SURELY("application.memory-key"), WITH_GPU("pcie.acs"), WITH_GPU("gpu.peermem")) },

        { .id = "completion.flushed", .number = IBV_WC_WR_FLUSH_ERR, .standing = STANDING_ECHO,
          .says = PATTERNS("wc_wr_flush_err", "work request flushed", "wr flushed"),
          .meaning = "Flushed: the queue pair was in the error state already. That is normal at a disconnect.",
          .causes = CAUSES(MAYBE("application.earlier-error"), MAYBE("peer.unreachable"), MAYBE("port.down")) },

        { .id = "completion.memory-bind", .number = IBV_WC_MW_BIND_ERR,
          .says = PATTERNS("wc_mw_bind_err", "memory bind operation error", "memory window bind error"),
          .hints = PATTERNS("memory management operation error"),
          .meaning = "Memory bind error: a work request could not bind, change or invalidate a memory key.",
          .causes = CAUSES(SURELY("application.memory-key")) },

        { .id = "completion.bad-response", .number = IBV_WC_BAD_RESP_ERR,
          .says = PATTERNS("wc_bad_resp_err"),
          .hints = PATTERNS("bad response error"),
          .meaning = "Bad response: the peer answered with a packet that does not belong to the request.",
          .causes = CAUSES(MAYBE("mtu.mismatch"), MAYBE("peer.differs"), MAYBE("application.request")) },

        { .id = "completion.local-access", .number = IBV_WC_LOC_ACCESS_ERR,
          .says = PATTERNS("wc_loc_access_err"),
          .hints = PATTERNS("local access error"),
          .meaning = "Local access error: the peer's write with immediate data named memory here that it may not write.",
          .causes = CAUSES(SURELY("application.memory-key")) },

        { .id = "completion.remote-invalid-request", .number = IBV_WC_REM_INV_REQ_ERR, .standing = STANDING_SECOND_HAND,
          .says = PATTERNS("wc_rem_inv_req_err", "remote invalid request error"),
          .meaning = "Remote invalid request: the peer's queue pair does not allow the operation, or the message "
                     "or one of its packets had the wrong length.",
          .causes = CAUSES(MAYBE("application.request"), MAYBE("application.length"),
                           WHEN("mtu.mismatch", "only large messages fail")) },

        { .id = "completion.remote-access", .number = IBV_WC_REM_ACCESS_ERR,
          .says = PATTERNS("wc_rem_access_err"),
          .hints = PATTERNS("remote access error"),
          .meaning = "Remote access error: the peer refused the address range, the rkey or the kind of access. "
                     "It may have registered less than this side assumes.",
          .causes = CAUSES(SURELY("application.memory-key"), WITH_GPU("pcie.acs")) },

        { .id = "completion.remote-operation", .number = IBV_WC_REM_OP_ERR, .standing = STANDING_SECOND_HAND,
          .says = PATTERNS("wc_rem_op_err"),
          .hints = PATTERNS("remote operation error"),
          .meaning = "Remote operation error: the request arrived, and the peer could not carry it out. This is "
                     "an echo; the peer's log has the error itself, most often in the receive that it posted.",
          .causes = CAUSES(MAYBE("application.memory-key"), MAYBE("application.request"), WITH_GPU("pcie.acs")) },

        { .id = "completion.retry-exceeded", .number = IBV_WC_RETRY_EXC_ERR,
          .says = PATTERNS("wc_retry_exc_err", "transport retry counter exceeded", "transport retry count exceeded"),
          .meaning = "Transport retry counter exceeded: a packet was sent again and again, and never acknowledged.",
          .causes = CAUSES(WHEN("gid.index", "the first packet fails"),
                           WHEN("gid.missing", "the first packet fails"),
                           WHEN("route.same-subnet", "the first packet fails"),
                           WHEN("route.missing", "the first packet fails"),
                           WHEN("mtu.mismatch", "only large messages fail"),
                           WHEN("qos.mismatch", "it fails only under load"),
                           WHEN("peer.unreachable", "it worked for a while"),
                           MAYBE("port.down"), MAYBE("bond.degraded"), MAYBE("port.pkey")) },

        { .id = "completion.rnr-retry-exceeded", .number = IBV_WC_RNR_RETRY_EXC_ERR,
          .says = PATTERNS("wc_rnr_retry_exc_err", "rnr retry counter exceeded", "receive-no-ready retry count exceeded"),
          .meaning = "RNR retry counter exceeded: the peer was reached, and had no receive posted.",
          .causes = CAUSES(SURELY("application.receive-queue")) },

        { .id = "completion.local-rdd-violation", .number = IBV_WC_LOC_RDD_VIOL_ERR,
          .says = PATTERNS("wc_loc_rdd_viol_err", "local rdd violation error"),
          RELIABLE_DATAGRAM },

        { .id = "completion.remote-invalid-rd-request", .number = IBV_WC_REM_INV_RD_REQ_ERR,
          .says = PATTERNS("wc_rem_inv_rd_req_err", "remote invalid rd request"),
          RELIABLE_DATAGRAM },

        { .id = "completion.remote-abort", .number = IBV_WC_REM_ABORT_ERR, .standing = STANDING_SECOND_HAND,
          .says = PATTERNS("wc_rem_abort_err", "remote side aborted", VAGUE("aborted error")),
          .meaning = "Aborted: the peer gave up an operation that it had begun.",
          .causes = CAUSES(MAYBE("application.earlier-error"), MAYBE("peer.unreachable")) },

        { .id = "completion.invalid-eec-number", .number = IBV_WC_INV_EECN_ERR,
          .says = PATTERNS("wc_inv_eecn_err", "invalid ee context number"),
          RELIABLE_DATAGRAM },

        { .id = "completion.invalid-eec-state", .number = IBV_WC_INV_EEC_STATE_ERR,
          .says = PATTERNS("wc_inv_eec_state_err", "invalid ee context state"),
          RELIABLE_DATAGRAM },

        { .id = "completion.fatal", .number = IBV_WC_FATAL_ERR,
          .says = PATTERNS("wc_fatal_err", VAGUE("fatal error")),
          .meaning = "Fatal error: the device could not go on with the queue pair.",
          .causes = CAUSES(MAYBE("hardware.fault")) },

        { .id = "completion.response-timeout", .number = IBV_WC_RESP_TIMEOUT_ERR,
          .says = PATTERNS("wc_resp_timeout_err"),
          .hints = PATTERNS("response timeout error"),
          .meaning = "Response timeout: a request, usually a management datagram, got no answer.",
          .causes = CAUSES(MAYBE("port.no-sm"), MAYBE("peer.unreachable"), MAYBE("port.down")) },

        { .id = "completion.general", .number = IBV_WC_GENERAL_ERR,
          .says = PATTERNS("wc_general_err", VAGUE("general error")),
          .meaning = "General error: the driver has no status for what the NIC reported. Only the vendor can read "
                     "its own syndrome.",
          .causes = CAUSES(MAYBE("hardware.fault"), MAYBE("stack.mixed"), MAYBE("application.request")) },

        { .id = "completion.tag-matching", .number = IBV_WC_TM_ERR,
          .says = PATTERNS("wc_tm_err"),
          .hints = PATTERNS("tm error"),
          .meaning = "Tag matching error: an operation on the NIC's list of tags failed, as when the tag has been "
                     "consumed already.",
          .causes = CAUSES(MAYBE("application.request")) },

        { .id = "completion.rendezvous-incomplete", .number = IBV_WC_TM_RNDV_INCOMPLETE,
          .says = PATTERNS("wc_tm_rndv_incomplete", "tm software rendezvous"),
          .meaning = "The NIC matched a tag, and left the rendezvous for the program to finish.",
          .causes = CAUSES(MAYBE("application.length"), MAYBE("application.request")) },
        {},
};
// clang-format on
