/* SPDX-License-Identifier: MIT */
#pragma once

/* Numbers of the kernel's interface that the headers of Linux 5.10 lack, with the release that brought each.
 * An older kernel leaves such an attribute out, or refuses the request. */

#define ABI_ETHTOOL_A_LINKMODES_LANES 9   /* 5.12 */
#define ABI_RDMA_NLDEV_CMD_RES_CTX_GET 22 /* 5.13, as are the next */
#define ABI_RDMA_NLDEV_ATTR_RES_CTX 86
#define ABI_ETHTOOL_MSG_FEC_GET 29
#define ABI_ETHTOOL_MSG_FEC_SET 30
#define ABI_ETHTOOL_A_FEC_MODES 2
#define ABI_ETHTOOL_A_FEC_AUTO 3
#define ABI_ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT 7 /* 6.2 */
#define ABI_RDMA_NLDEV_ATTR_DEV_TYPE 99        /* 6.11, as is the next */
#define ABI_RDMA_DEVICE_TYPE_SMI 1
