/* SPDX-License-Identifier: MIT */

#include "base/text.h"
#include "rdmactl/explain/catalogue.h"

// clang-format off
const Suspect suspects[] = {
        { .id = "application.memory-key",
          .summary = "a work request has a wrong key, address range or access flags",
          .advice = "check that the lkey and rkey are those of the region that holds the buffer, that the buffer ends "
                    "inside it, and that the region is still registered, with the access that the operation needs" },
        { .id = "application.length",
          .summary = "a message is longer than the buffer or the transport allows",
          .advice = "compare the sender's length with the posted receive; a UD receive needs 40 bytes more" },
        { .id = "application.request",
          .summary = "a work request does not suit its queue pair",
          .advice = "check the opcode, the number of SGEs, the alignment of atomics, and on both sides "
                    "qp_access_flags, max_rd_atomic and max_dest_rd_atomic" },
        { .id = "application.receive-queue",
          .summary = "the receiver had posted no buffer",
          .advice = "post receives before the peer may send, or set rnr_retry to 7" },
        { .id = "application.queue-size",
          .summary = "a queue is full, or larger than the device allows",
          .advice = "signal and poll completions as fast as work is posted; `ibv_devinfo -v` has the limits" },
        { .id = "application.arguments",
          .summary = "a call has wrong arguments, or comes in the wrong state",
          .advice = "hold the call against its manual page and the limits in `ibv_devinfo -v`" },
        { .id = "application.listener",
          .summary = "the server does not listen there, or refuses",
          .advice = "see `rdma resource show cm_id` and the log on the server" },
        { .id = "application.device-name",
          .summary = "the program asks for a device or port that this node does not have",
          .advice = "`rdmactl devices` lists the names" },
        { .id = "application.earlier-error",
          .summary = "something failed before this, here or on a peer",
          .advice = "explain the whole log of every rank, and the output of dmesg" },

        { .id = "hardware.fault",
          .summary = "the NIC, its firmware, its slot or its cable has failed",
          .advice = "see `devlink health` and dmesg, and give the vendor the lines" },
        { .id = "peer.unreachable",
          .summary = "the peer is gone, or the network drops RDMA packets",
          .advice = "run `rdmactl ping`, and read the peer's log" },
        { .id = "peer.differs",
          .summary = "the peer has another table, MTU, GID type or version",
          .advice = "run `rdmactl compare`" },

        { .id = "bond.degraded", .summary = "a member of the bond carries nothing" },
        { .id = "bond.no-lag", .summary = "the bond did not become one RDMA device" },
        { .id = "device.access", .summary = "the process may not open the device" },
        { .id = "device.capability", .summary = "the device or its driver lacks a feature" },
        { .id = "device.netns", .summary = "the device or its GIDs are in another network namespace" },
        { .id = "device.none", .summary = "there is no RDMA device" },
        { .id = "firmware.pending", .summary = "a firmware setting is not in effect yet" },
        { .id = "gid.index",
          .summary = "the program's GID index is empty, link-local, v1 or on another network",
          .advice = "hold its index against `rdmactl devices --gids`" },
        { .id = "gid.missing", .summary = "the port has no routable GID" },
        { .id = "gpu.peermem", .summary = "the NIC cannot reach GPU memory" },
        { .id = "hugepages.short", .summary = "there are too few hugepages" },
        { .id = "limit.*", .summary = "a limit on mappings, descriptors or shared memory is too low" },
        { .id = "memlock.process",
          .summary = "the process may lock too little memory",
          .advice = "add --pid or --unit to test the limit where the job runs",
          .cleared = "the limit is unlimited or high enough; --pid or --unit tests another process's" },
        { .id = "memlock.slurm", .summary = "Slurm gives jobs the memlock limit of the submit host" },
        { .id = "memory.register",
          .summary = "the kernel or the NIC cannot register that much",
          .advice = "add --register SIZE, with the sum of the job's regions; overlapping ones count twice" },
        { .id = "mtu.mismatch",
          .summary = "the two ends, or a switch between them, differ in MTU",
          .advice = "run `rdmactl ping`, which sends messages of the full MTU",
          .two_sided = true },
        { .id = "pcie.acs", .summary = "ACS diverts the traffic between GPU and NIC" },
        { .id = "pcie.degraded", .summary = "the NIC's PCIe link is below its speed or width" },
        { .id = "port.down", .summary = "the port is down, or has flapped" },
        { .id = "port.link-layer", .summary = "the port has the wrong link layer" },
        { .id = "port.no-sm", .summary = "no subnet manager has configured the port" },
        { .id = "port.pkey", .summary = "the port is not a full member of the partition" },
        { .id = "process.no-rdma",
          .summary = "the job runs over TCP",
          .advice = "run `rdmactl doctor --pid PID` on the job, to see what keeps it from the devices" },
        { .id = "qos.mismatch",
          .summary = "the traffic is not in the lossless class",
          .advice = "hold the program's traffic class against the switch's DSCP map and PFC priorities",
          .two_sided = true },
        { .id = "route.missing",
          .summary = "there is no route to the peer from that port",
          .advice = "run `rdmactl resolve PEER` on both ends",
          .two_sided = true },
        { .id = "route.same-subnet", .summary = "two ports share a subnet, and the wrong one answers" },
        { .id = "stack.mixed", .summary = "modules or libraries of different RDMA stacks are mixed" },
        { .id = "stack.module", .summary = "an RDMA kernel module is not loaded" },
        { .id = "stack.provider", .summary = "libibverbs, or its provider for the device, is missing" },
        {},
};
// clang-format on

const Suspect *suspect_find(const char *id) {
        for (const Suspect *suspect = suspects; suspect->id; suspect++)
                if (streq(suspect->id, id))
                        return suspect;
        return NULL;
}
