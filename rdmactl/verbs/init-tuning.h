/* SPDX-License-Identifier: MIT */
#pragma once

/* The keys with which `init` keeps what someone has tuned. */

#include "model/host.h"

/* Those of a network on this port, each group on a new line. */
const char *draft_tuning(const Host *host, const Device *device, const Port *port, Arena *arena);

/* The lines for `sriov` and `rdma`. */
const char *draft_node_tuning(const Host *host, Arena *arena);
