/* SPDX-License-Identifier: MIT */
#pragma once

/* A driver's parameters, over devlink. */

#include "model/host.h"

/* Needs the PCI functions. A driverinit parameter reads as its pending value. */
void devlink_observe(Host *host);

/* `value` is "true" or "false" for a boolean, and decimal for a number. */
int devlink_set(const char *pci, const DevlinkParameter *parameter, const char *value, Error *error);

/* Starts the driver again, with its driverinit parameters. Its netdevs and RDMA devices are made anew. */
int devlink_reload(const char *pci, Error *error);
