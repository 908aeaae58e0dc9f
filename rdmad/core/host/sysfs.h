/* SPDX-License-Identifier: MIT */
#pragma once

/* What only sysfs tells. `sys` is where it is mounted, or the root of a copy. */

#include "model/host.h"

#define SYSFS "/sys"

/* Where netlink has not listed the devices. */
void sysfs_list_devices(Host *host, const char *sys);

/* Completes the links, the devices and their ports, and adds the PCI functions behind them. */
void sysfs_observe(Host *host, const char *sys);

/* One file a slot, so these are slow. */
void sysfs_observe_gids(Host *host, const char *sys, Device *device);
void sysfs_observe_pkeys(Host *host, const char *sys, Device *device);

bool sysfs_has_gid(Host *host, const char *sys, const Device *device, const Port *port, const Gid *gid);

void sysfs_observe_hugepages(Host *host, const char *sys);
void sysfs_observe_memory(Host *host, const char *sys);

/* Says what stands between this node and an RDMA device. */
const char *sysfs_explain_no_devices(Host *host, const char *sys);

int sysfs_set_hugepages(const HugepagePool *pool, const char *count);
int sysfs_set_vfs(const PciFunction *function, const char *count);
