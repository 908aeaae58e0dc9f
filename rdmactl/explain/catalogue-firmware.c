/* SPDX-License-Identifier: MIT */

/* Commands that mlx5 firmware refused: "NAME(0x200) op_mod(0x0) failed, status TEXT(0x8), syndrome (0x1234)"
 * from the kernel, or a syndrome alone from a program that uses DEVX. A case is the status. */

#include "rdmactl/explain/catalogue.h"

#define REFUSED(command) command " # op_mod # failed status"

// clang-format off
const Case firmware_cases[] = {
        { 0x01, "It had an internal error.", CAUSES(MAYBE("hardware.fault")) },
        { 0x02, "It does not offer that command to this function.",
          CAUSES(MAYBE("device.capability"), MAYBE("firmware.pending"), MAYBE("stack.mixed")) },
        { 0x03, "A parameter was bad.", NULL },
        { 0x04, "The device was in the wrong state.", CAUSES(MAYBE("hardware.fault"), MAYBE("firmware.pending")) },
        { 0x05, "The command named an object that does not exist.", NULL },
        { 0x06, "The object was busy.", NULL },
        { 0x08, "A limit was exceeded.", NULL },
        { 0x09, "The object was in the wrong state.", NULL },
        { 0x0a, "An index was out of range.", NULL },
        { 0x0f, "It is out of resources.", NULL },
        { 0x10, "The queue pair was in the wrong state.", CAUSES(MAYBE("application.arguments")) },
        { 0x30, "It discarded a management packet.", NULL },
        { 0x40, "The queue holds more completions than its new size.", CAUSES(MAYBE("application.queue-size")) },
        { 0x50, "The input had the wrong length.", CAUSES(MAYBE("stack.mixed")) },
        { 0x51, "The output had the wrong length.", CAUSES(MAYBE("stack.mixed")) },
        {},
};

const Fault firmware_faults[] = {
        { .id = "firmware.memory-key",
          .says = PATTERNS(REFUSED("create_mkey"), "mlx5dv_devx_obj_create*mkey*syndrome"),
          .meaning = "The NIC's firmware refused to register memory.",
          .causes = CAUSES(MAYBE("memory.register"), MAYBE("application.arguments"), MAYBE("device.capability")) },

        { .id = "firmware.connect",
          .says = PATTERNS(REFUSED("init2rtr_qp"), "mlx5dv_devx_*init2rtr*syndrome"),
          .meaning = "The NIC's firmware refused the path of a queue pair.",
          .causes = CAUSES(MAYBE("gid.index"), MAYBE("gid.missing"), MAYBE("mtu.mismatch"), MAYBE("port.link-layer"),
                           MAYBE("application.arguments")) },

        { .id = "firmware.dct",
          .says = PATTERNS(REFUSED("create_dct"), "mlx5dv_devx_obj_create dct*syndrome"),
          .meaning = "The NIC's firmware refused to create a DC target.",
          .causes = CAUSES(MAYBE("device.capability"), MAYBE("port.link-layer"), MAYBE("gid.index")) },

        { .id = "firmware.queue",
          .says = PATTERNS(REFUSED("create_qp"), REFUSED("create_cq"), REFUSED("create_srq"), REFUSED("create_rmp")),
          .meaning = "The NIC's firmware refused to create a queue.",
          .causes = CAUSES(MAYBE("application.queue-size"), MAYBE("device.capability"), MAYBE("stack.mixed")) },

        { .id = "firmware.gid",
          .says = PATTERNS(REFUSED("set_roce_address")),
          .meaning = "The NIC's firmware refused a GID.",
          .causes = CAUSES(MAYBE("gid.missing"), MAYBE("firmware.pending"), MAYBE("device.capability")) },

        { .id = "firmware.lag",
          .says = PATTERNS(REFUSED("create_lag"), REFUSED("modify_lag")),
          .meaning = "The NIC's firmware refused to bond its ports.",
          .causes = CAUSES(MAYBE("bond.no-lag"), MAYBE("firmware.pending")) },

        { .id = "firmware.command",
          .says = PATTERNS("op_mod # failed status", "mlx5dv_devx_*failed*syndrome #"),
          .meaning = "The NIC's firmware refused a command.",
          .causes = CAUSES(MAYBE("device.capability"), MAYBE("stack.mixed"), MAYBE("firmware.pending"),
                           MAYBE("hardware.fault")) },
        {},
};
// clang-format on
