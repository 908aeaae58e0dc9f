/* SPDX-License-Identifier: MIT */
#pragma once

/* What only sysfs tells. `sys` is where it is mounted, or the root of a copy. */

#include "model/host.h"

#define SYSFS "/sys"

/* Lists the devices from sysfs, for when netlink cannot. */
void sysfs_list_devices(Host *host, const char *sys);

/* Completes the links, the devices and their ports, and adds the PCI functions behind them. */
void sysfs_observe(Host *host, const char *sys);

/* Who has the VFs and subfunctions. It needs the index. */
void sysfs_observe_guests(Host *host, const char *sys);

/* These read one file for each slot, and so are slow. */
void sysfs_observe_gids(Host *host, const char *sys, Device *device);
void sysfs_observe_pkeys(Host *host, const char *sys, Device *device);

bool sysfs_has_gid(Host *host, const char *sys, const Device *device, const Port *port, const Gid *gid);

void sysfs_observe_hugepages(Host *host, const char *sys);
void sysfs_observe_memory(Host *host, const char *sys);

/* Says why this node has no RDMA device. */
const char *sysfs_explain_no_devices(Host *host, const char *sys);

int sysfs_set_hugepages(const HugepagePool *pool, const char *count);
int sysfs_set_class_override(const Device *device, const Port *port, int32_t class); /* -1 clears it */
int sysfs_set_vfs(const char *pci_or_link, const char *count);
