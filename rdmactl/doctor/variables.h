/* SPDX-License-Identifier: MIT */
#pragma once

/* The variables through which frameworks are told a device, a GID and a traffic class. */

#include "rdmactl/doctor/evidence.h"

/* One framework's names for those variables. */
typedef struct Dialect {
        const char *name;
        /* The names of its variables; NULL where it has none. */
        const char *devices, *gid_index, *traffic_class, *mtu;
        bool matches_prefixes;   /* "mlx5_1" also means mlx5_10 */
        bool gid_index_for_roce; /* it ignores the index on InfiniBand */
        bool sends_unmarked;     /* its traffic class is 0 unless set */
} Dialect;

extern const Dialect dialects[];
extern const size_t n_dialects;

/* Whether a check reads the variable. No other is collected, as an environment can hold secrets. */
bool variable_matters(const char *name);

/* Whether the process's list of devices, if it has one, lets the framework use this port. */
bool framework_uses_port(const Dialect *framework, const Process *process, const Device *device,
                         const Port *port);

/* The setting that keeps a framework off RDMA, or NULL. */
const Variable *process_find_rdma_ban(const Process *process);
