/* SPDX-License-Identifier: MIT */

/* Every event of rdma_cm that reports a failure. A case is the event's status: an errno or, for a rejection
 * on InfiniBand and RoCE, the reason in the REJ message. */

#include <rdma/rdma_cma.h>

#include "rdmactl/explain/catalogue.h"

enum {
        REJECT_TIMEOUT = 4,
        REJECT_INVALID_SERVICE_ID = 8,
        REJECT_STALE_CONNECTION = 10,
        REJECT_INVALID_GID = 12,
        REJECT_INVALID_MTU = 26,
        REJECT_BY_CONSUMER = 28,
};

// clang-format off
const Patterns cm_event_forms = PATTERNS(
        "unexpected cm event #", "unexpected cm event bl blka #",   /* perftest */
        "bad event waiting for connect request #",
        "unexpected acceptor event #",                              /* SPDK */
        "unknown rdmacm event received #",                          /* libfabric */
        "cm error event #", "unexpected rdma cm event #",           /* the kernel */
        "rdma_cm event #", "rdma cm event #", "cma event #", "rc_die unknown event #");

#define NOBODY_LISTENS "The peer was reached, and nothing listens on that address and port.", \
        CAUSES(SURELY("application.listener"))

const Fault cm_event_faults[] = {
        { .id = "cm.address-error", .number = RDMA_CM_EVENT_ADDR_ERROR,
          .says = PATTERNS("rdma_cm_event_addr_error", "address error # status # id"),
          .meaning = "RDMA_CM_EVENT_ADDR_ERROR: the peer's IP address could not be resolved to a port and a GID.",
          .causes = CAUSES(MAYBE("peer.unreachable"), MAYBE("route.missing"), MAYBE("gid.missing"), MAYBE("port.down")),
          .cases = CASES(
                  { ENODEV, "The route to it leaves by a link that has no RDMA device, or no GID for its address.",
                    CAUSES(MAYBE("route.missing"), MAYBE("gid.missing"), MAYBE("device.none"), MAYBE("device.netns"),
                           MAYBE("bond.no-lag")) },
                  { ETIMEDOUT, "It does not answer ARP or neighbour discovery.", NULL }) },

        { .id = "cm.route-error", .number = RDMA_CM_EVENT_ROUTE_ERROR,
          .says = PATTERNS("rdma_cm_event_route_error", "route error # status # id"),
          .meaning = "RDMA_CM_EVENT_ROUTE_ERROR: there is no path to the peer. On InfiniBand, the subnet manager gave none.",
          .causes = CAUSES(MAYBE("port.no-sm"), MAYBE("port.pkey"), MAYBE("peer.unreachable"), MAYBE("port.down")) },

        { .id = "cm.connect-error", .number = RDMA_CM_EVENT_CONNECT_ERROR,
          .says = PATTERNS("rdma_cm_event_connect_error", "connect error # status # id"),
          .meaning = "RDMA_CM_EVENT_CONNECT_ERROR: the peer answered, and the connection could not be completed.",
          .causes = CAUSES(MAYBE("peer.differs"), MAYBE("gid.missing"), MAYBE("mtu.mismatch"),
                           MAYBE("application.arguments")) },

        { .id = "cm.unreachable", .number = RDMA_CM_EVENT_UNREACHABLE,
          .says = PATTERNS("rdma_cm_event_unreachable", "unreachable # status # id"),
          .meaning = "RDMA_CM_EVENT_UNREACHABLE: the request to connect got no answer. IP can work while RDMA "
                     "packets, which RoCE v2 sends to UDP port 4791, are lost.",
          .causes = CAUSES(MAYBE("peer.unreachable"), MAYBE("route.same-subnet"), MAYBE("peer.differs"),
                           MAYBE("bond.degraded"), MAYBE("qos.mismatch"), MAYBE("port.pkey")) },

        { .id = "cm.rejected", .number = RDMA_CM_EVENT_REJECTED,
          .says = PATTERNS("rdma_cm_event_rejected", "rejected # status # id", "connect rejected status #"),
          .meaning = "RDMA_CM_EVENT_REJECTED: the peer turned the connection down.",
          .causes = CAUSES(MAYBE("application.listener"), MAYBE("peer.differs"), MAYBE("route.same-subnet")),
          .cases = CASES(
                  { REJECT_INVALID_SERVICE_ID, NOBODY_LISTENS },
                  { ECONNREFUSED, NOBODY_LISTENS },
                  { REJECT_BY_CONSUMER, "The server refused it, or it came in by a port that does not have the address.",
                    CAUSES(MAYBE("application.listener"), MAYBE("route.same-subnet")) },
                  { REJECT_TIMEOUT, "It had waited too long for an answer.", CAUSES(MAYBE("peer.unreachable")) },
                  { REJECT_STALE_CONNECTION, "It still has an old connection with this queue pair's number.",
                    CAUSES(MAYBE("application.earlier-error")) },
                  { REJECT_INVALID_GID, "It has no such GID, or not in this RoCE version.",
                    CAUSES(MAYBE("peer.differs"), MAYBE("route.same-subnet"), MAYBE("gid.missing")) },
                  { REJECT_INVALID_MTU, "It cannot use the path's MTU.", CAUSES(SURELY("mtu.mismatch")) }) },

        { .id = "cm.disconnected", .number = RDMA_CM_EVENT_DISCONNECTED, .standing = STANDING_ECHO,
          .says = PATTERNS("but received rdma_cm_event_disconnected", "error event rdma_cm_event_disconnected"),
          .meaning = "RDMA_CM_EVENT_DISCONNECTED: the peer closed the connection, or its process ended.",
          .causes = CAUSES(MAYBE("application.earlier-error")) },

        { .id = "cm.device-removal", .number = RDMA_CM_EVENT_DEVICE_REMOVAL,
          .says = PATTERNS("rdma_cm_event_device_removal", "device removal # status # id", "cma detected device removal"),
          .meaning = "RDMA_CM_EVENT_DEVICE_REMOVAL: the device went away, as it does at a driver reload, a firmware "
                     "reset or a change of its bond.",
          .causes = CAUSES(MAYBE("device.none"), MAYBE("bond.no-lag"), MAYBE("hardware.fault")) },

        { .id = "cm.multicast-error", .number = RDMA_CM_EVENT_MULTICAST_ERROR,
          .says = PATTERNS("rdma_cm_event_multicast_error", "multicast error # status # id"),
          .meaning = "RDMA_CM_EVENT_MULTICAST_ERROR: a multicast group could not be joined, or was lost.",
          .causes = CAUSES(MAYBE("port.no-sm"), MAYBE("port.pkey"), MAYBE("mtu.mismatch"), MAYBE("port.down")) },

        { .id = "cm.address-change", .number = RDMA_CM_EVENT_ADDR_CHANGE,
          .says = PATTERNS("rdma_cm_event_addr_change", "address change # status # id"),
          .meaning = "RDMA_CM_EVENT_ADDR_CHANGE: the link under the connection changed, as when a bond fails over.",
          .causes = CAUSES(MAYBE("bond.degraded"), MAYBE("port.down")) },

        /* Newer than the headers that we build with. */
        { .id = "cm.addrinfo-error", .number = RDMA_CM_EVENT_TIMEWAIT_EXIT + 2,
          .says = PATTERNS("rdma_cm_event_addrinfo_error"),
          .meaning = "RDMA_CM_EVENT_ADDRINFO_ERROR: the name of a host or a service could not be resolved.",
          .causes = CAUSES(MAYBE("application.arguments"), MAYBE("port.no-sm")) },
        {},
};
// clang-format on
