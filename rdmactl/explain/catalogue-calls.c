/* SPDX-License-Identifier: MIT */

/* Calls of libibverbs and librdmacm that failed, by their names and in the words of the programs that make
 * them. A case is the errno. */

#include "rdmactl/explain/catalogue.h"

// clang-format off
#define LOCKED_MEMORY MAYBE("memlock.process"), WHEN("memlock.slurm", "it runs under Slurm"), MAYBE("limit.*")
#define NO_DEVICE \
        MAYBE("device.none"), MAYBE("stack.provider"), MAYBE("stack.module"), MAYBE("device.access"), \
        MAYBE("device.netns")
#define BAD_SOURCE_GID MAYBE("gid.index"), MAYBE("gid.missing")

/* The kernel looks up the source GID, the route and the peer's MAC in both calls that take a path. */
#define PATH_CASES CASES( \
        { ENODEV, "The source GID has no netdev: its address is gone, or is in another namespace.", \
          CAUSES(BAD_SOURCE_GID, MAYBE("device.netns"), MAYBE("route.same-subnet")) }, \
        { ENODATA, "The slot of the GID table is empty.", CAUSES(BAD_SOURCE_GID, MAYBE("device.netns")) }, \
        { EINVAL, "The GID index, the port or the MTU is invalid, or RoCE was given no GID at all.", \
          CAUSES(BAD_SOURCE_GID, MAYBE("port.link-layer"), MAYBE("peer.differs"), MAYBE("application.arguments")) }, \
        { ETIMEDOUT, "The peer's address does not answer ARP or neighbour discovery from that GID's link.", \
          CAUSES(MAYBE("gid.index"), MAYBE("route.missing"), MAYBE("route.same-subnet"), MAYBE("peer.unreachable")) }, \
        { ENETUNREACH, "No route leads from that GID to the peer's.", CAUSES(BAD_SOURCE_GID, MAYBE("route.missing")) }, \
        { EHOSTUNREACH, "No route leads from that GID to the peer's.", CAUSES(BAD_SOURCE_GID, MAYBE("route.missing")) })

const Case errno_cases[] = {
        { ENOMEM, "Queues are locked memory too.", CAUSES(LOCKED_MEMORY, MAYBE("application.queue-size")) },
        { EAGAIN, "The NIC, or the process's rdma cgroup, is out of resources.",
          CAUSES(MAYBE("limit.*"), MAYBE("application.queue-size")) },
        { EMFILE, "The process is out of file descriptors.", CAUSES(SURELY("limit.*")) },
        { ENFILE, "The system is out of file descriptors.", CAUSES(SURELY("limit.*")) },
        { EACCES, "Access was denied.", CAUSES(MAYBE("device.access")) },
        { EPERM, "A sandbox forbids it, or it takes a capability, as raw packet queue pairs do.",
          CAUSES(MAYBE("device.access"), MAYBE("application.arguments")) },
        { EOPNOTSUPP, "The device does not support what was asked for.",
          CAUSES(MAYBE("device.capability"), MAYBE("stack.mixed")) },
        { EPROTONOSUPPORT, "The kernel does not know the request.",
          CAUSES(MAYBE("stack.mixed"), MAYBE("device.capability")) },
        { ENOSYS, "The kernel or the provider lacks the call.", CAUSES(MAYBE("stack.module"), MAYBE("stack.mixed")) },
        { EIO, "The device has been removed or reset.", CAUSES(MAYBE("hardware.fault"), MAYBE("device.none")) },
        { EREMOTEIO, "The firmware refused a command; dmesg may name it.",
          CAUSES(MAYBE("device.capability"), MAYBE("hardware.fault")) },
        {},
};

const Fault call_faults[] = {
        { .id = "call.register-dmabuf",
          .calls = PATTERNS("ibv_reg_dmabuf_mr", "mlx5dv_reg_dmabuf_mr"),
          .meaning = "GPU memory could not be registered through DMA-BUF.",
          .causes = CAUSES(MAYBE("gpu.peermem"), MAYBE("device.capability"), MAYBE("memory.register")) },

        { .id = "call.register",
          .calls = PATTERNS("ibv_reg_mr", "ibv_rereg_mr", "ibv_exp_reg_mr", "rdma_reg_msgs", "mlx5dv_devx_umem_reg"),
          .says = PATTERNS("couldn't allocate mr", "couldn't register mr", "failed to register mr",
                           "rdma_context.cpp*failed to register memory", "rdmatransport failed to register memory"),
          .hints = PATTERNS("failed to create mr", "failed to register memory"),
          .meaning = "Memory could not be registered.",
          .causes = CAUSES(LOCKED_MEMORY, MAYBE("memory.register"), WITH_GPU("gpu.peermem")),
          .cases = CASES(
                  { ENOMEM, "Its pages are pinned, and count against the memlock limit; the kernel and the NIC "
                            "have limits of their own.", NULL },
                  { EPERM, "That is what a memlock limit of 0 gives.", CAUSES(LOCKED_MEMORY) },
                  { EAGAIN, "The NIC or the rdma cgroup is out of resources, or the process out of mappings.",
                    CAUSES(MAYBE("limit.*"), MAYBE("memory.register")) },
                  { EFAULT, "The range is not mapped, is read-only, or is device memory or a disk's file.",
                    CAUSES(WITH_GPU("gpu.peermem"), MAYBE("application.arguments")) },
                  { EINVAL, "The length or the access flags are invalid; remote write needs local write.",
                    CAUSES(MAYBE("application.arguments"), MAYBE("memory.register"), WITH_GPU("gpu.peermem")) },
                  { EOPNOTSUPP, "Files on fsdax cannot be pinned, and not every device has on-demand paging.",
                    CAUSES(MAYBE("application.arguments"), MAYBE("device.capability")) }) },

        { .id = "call.qp-to-rts",
          .calls = PATTERNS("ibv_modify_qp*rts"),
          .says = PATTERNS("failed to modify qp*to rts"),
          .meaning = "A queue pair could not be made ready to send.",
          .causes = CAUSES(MAYBE("application.arguments")) },

        { .id = "call.qp-to-rtr",
          .calls = PATTERNS("ibv_modify_qp*rtr"),
          .says = PATTERNS("failed to modify qp*to rtr", "failed to modify qp state to rtr"),
          .meaning = "A queue pair could not be made ready to receive. That is the step that takes the GID index "
                     "and resolves the path to the peer.",
          .causes = CAUSES(BAD_SOURCE_GID, MAYBE("route.missing"), MAYBE("peer.differs"), MAYBE("device.netns")),
          .cases = PATH_CASES },

        { .id = "call.qp-to-init",
          .calls = PATTERNS("ibv_modify_qp*init"),
          .says = PATTERNS("failed to modify qp*to init"),
          .meaning = "A queue pair could not be bound to its port and partition.",
          .causes = CAUSES(MAYBE("application.device-name"), MAYBE("port.pkey"), MAYBE("application.arguments")) },

        { .id = "call.modify-qp",
          .calls = PATTERNS("ibv_modify_qp", "ib_modify_qp", "ibv_exp_modify_qp"),
          .says = PATTERNS("failed to modify qp"),
          .meaning = "A queue pair could not change its state, most often on the way to RTR, where the path is resolved.",
          .causes = CAUSES(BAD_SOURCE_GID, MAYBE("route.missing"), MAYBE("application.arguments")),
          .cases = PATH_CASES },

        { .id = "call.address-handle",
          .calls = PATTERNS("ibv_create_ah"),
          .says = PATTERNS("failed to create ah", "couldn't create ah"),
          .meaning = "No address handle could be made for the peer.",
          .causes = CAUSES(BAD_SOURCE_GID, MAYBE("route.missing"), MAYBE("peer.unreachable")),
          .cases = PATH_CASES },

        { .id = "call.query-gid",
          .calls = PATTERNS("ibv_query_gid"),
          .says = PATTERNS("failed to query gid", "can't read sgid of index", "could not get gid", "invalid gid # on",
                           "gid is null please check"),
          .meaning = "The slot of the GID table is empty, or past its end.",
          .causes = CAUSES(BAD_SOURCE_GID, MAYBE("device.netns")) },

        { .id = "call.create-queue",
          .calls = PATTERNS("ibv_create_qp", "ibv_create_cq", "ibv_create_srq", "ibv_create_wq", "ibv_resize_cq",
                            "rdma_create_qp", "mlx5dv_create_qp", "ibv_exp_create_qp"),
          .says = PATTERNS("couldn't create qp", "couldn't create cq", "couldn't create srq", "failed to create qp",
                           "unable to create qp", "unable to create cq", "failed to create cqs", "failed to create send cq",
                           "failed to create @ qp", "couldn't create rdma @ qp"),
          .hints = PATTERNS("failed to create completion queue"),
          .meaning = "A queue could not be created.",
          .causes = CAUSES(LOCKED_MEMORY, MAYBE("application.queue-size"), MAYBE("device.capability")),
          .cases = CASES({ EPERM, "The memlock limit is 0, or a raw packet queue pair lacks CAP_NET_RAW.",
                           CAUSES(MAYBE("memlock.process"), MAYBE("device.access")) },
                         { EINVAL, "Its depth, SGEs or inline size are more than the device allows, or its type is unknown.",
                           CAUSES(MAYBE("application.queue-size"), MAYBE("device.capability"), MAYBE("stack.mixed")) }) },

        { .id = "call.post",
          .calls = PATTERNS("ibv_post_send", "ibv_post_recv", "ibv_post_srq_recv", "ibv_wr_complete", "rdma_post_"),
          .says = PATTERNS("couldn't post send", "couldn't post recv", "couldn't post receive"),
          .meaning = "A work request could not be posted.",
          .causes = CAUSES(MAYBE("application.queue-size"), MAYBE("application.request")),
          .cases = CASES(
                  { ENOMEM, "The queue is full, or the request has too many SGEs or too much inline data. "
                            "The host is not short of memory.", CAUSES(SURELY("application.queue-size")) },
                  { EINVAL, "The request is invalid, or the queue pair is not ready.",
                    CAUSES(MAYBE("application.request"), MAYBE("application.arguments")) }) },

        { .id = "call.device-list",
          .calls = PATTERNS("ibv_get_device_list", "rdma_get_devices", "rdma_cm_get_devices"),
          .says = PATTERNS("failed to get ib devices list"),
          .meaning = "libibverbs could not list the devices.",
          .causes = CAUSES(NO_DEVICE),
          .cases = CASES({ ENOSYS, "The kernel has no user-space verbs: ib_uverbs is not loaded.",
                           CAUSES(MAYBE("stack.module"), MAYBE("device.none")) }) },

        { .id = "call.open-device",
          .calls = PATTERNS("ibv_open_device", "mlx5dv_open_device"),
          .says = PATTERNS("couldn't get context for"),
          .hints = PATTERNS("failed to open device", "failed to open dev"),
          .meaning = "The device is listed, and could not be opened.",
          .causes = CAUSES(MAYBE("device.access"), MAYBE("stack.mixed"), MAYBE("stack.module")) },

        { .id = "call.cm-channel",
          .calls = PATTERNS("rdma_create_event_channel", "rdma_cm_create_event_channel", "rdma_create_id",
                            "rdma_cm_create_id"),
          .says = PATTERNS("failed to create rdma cm event channel"),
          .meaning = "librdmacm could not start. It needs /dev/infiniband/rdma_cm and at least one device.",
          .causes = CAUSES(MAYBE("stack.module"), MAYBE("device.none"), MAYBE("device.access"), MAYBE("stack.provider")) },

        { .id = "call.cm-bind",
          .calls = PATTERNS("rdma_bind_addr", "rdma_cm_bind_addr", "rdma_listen", "rdma_cm_listen"),
          .says = PATTERNS("binding cm id to*failed"),
          .meaning = "rdma_cm could not listen on the address.",
          .causes = CAUSES(MAYBE("gid.missing"), MAYBE("device.none"), MAYBE("application.arguments")),
          .cases = CASES(
                  { ENODEV, "No RDMA device has a GID for it.",
                    CAUSES(MAYBE("gid.missing"), MAYBE("device.none"), MAYBE("device.netns"), MAYBE("bond.no-lag"),
                           MAYBE("stack.provider"), WHEN("application.arguments", "the address is on another link")) },
                  { EADDRNOTAVAIL, "This node does not have that address.",
                    CAUSES(MAYBE("gid.missing"), MAYBE("application.arguments")) },
                  { EADDRINUSE, "The port is taken; `rdma resource show cm_id` says by whom.",
                    CAUSES(SURELY("application.arguments")) }) },

        { .id = "call.cm-resolve",
          .calls = PATTERNS("rdma_resolve_addr", "rdma_resolve_route", "rdma_getaddrinfo", "rdma_create_ep",
                            "rdma_cm_resolve_addr"),
          .says = PATTERNS("rdma address resolution error", "rdma route resolution error"),
          .meaning = "rdma_cm found no RDMA path to the address.",
          .causes = CAUSES(MAYBE("route.missing"), MAYBE("gid.missing"), MAYBE("device.none"), MAYBE("peer.unreachable"),
                           MAYBE("port.no-sm")) },

        { .id = "call.cm-connect",
          .calls = PATTERNS("rdma_connect", "rdma_accept", "rdma_establish", "rdma_cm_establish"),
          .meaning = "rdma_cm could not make the connection.",
          .causes = CAUSES(MAYBE("peer.unreachable"), MAYBE("application.listener"), MAYBE("application.arguments")),
          .cases = CASES({ ECONNREFUSED, "The peer refused it.", CAUSES(SURELY("application.listener")) }) },

        { .id = "call.multicast",
          .calls = PATTERNS("rdma_join_multicast", "ibv_attach_mcast"),
          .says = PATTERNS("multicast join failed for"),
          .meaning = "A multicast group could not be joined. IPoIB has no carrier without its broadcast group.",
          .causes = CAUSES(MAYBE("port.no-sm"), MAYBE("port.pkey"), MAYBE("mtu.mismatch")) },

        { .id = "call.query",
          .calls = PATTERNS("ibv_query_port", "ibv_query_device", "ibv_query_pkey"),
          .says = PATTERNS("couldn't get port info"),
          .meaning = "The device or the port could not be queried.",
          .causes = CAUSES(MAYBE("application.device-name"), MAYBE("stack.mixed"), MAYBE("hardware.fault")) },

        { .id = "call.release", .standing = STANDING_ECHO,
          .calls = PATTERNS("ibv_destroy_", "ibv_dealloc_", "ibv_dereg_mr", "ibv_close_device", "rdma_destroy_",
                            "rdma_disconnect"),
          .meaning = "An object could not be released, as happens while another still uses it.",
          .causes = CAUSES(MAYBE("application.earlier-error"), MAYBE("application.arguments")) },

        { .id = "call.other",
          .calls = PATTERNS("ibv_alloc_", "ibv_create_", "ibv_open_", "ibv_query_", "ibv_modify_", "ibv_poll_cq",
                            "ibv_get_", "ibv_req_notify_cq", "ibv_fork_init", "ibv_advise_mr", "ibv_bind_mw",
                            "ibv_set_ece", "mlx5dv_create_", "rdma_get_cm_event", "rdma_set_option", "rdma_migrate_id"),
          .says = PATTERNS("couldn't allocate pd", "failed to allocate pd", "failed to allocate new protection domain"),
          .meaning = "A call of libibverbs or librdmacm failed.",
          .causes = CAUSES(MAYBE("application.arguments"), MAYBE("limit.*"), MAYBE("stack.mixed"),
                           MAYBE("device.capability")) },
        {},
};
// clang-format on
