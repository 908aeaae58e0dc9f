/* SPDX-License-Identifier: MIT */
#pragma once

/* A simulated node behind the functions of core/host. It refuses what Linux refuses, and has its side
 * effects. It has no carrier, GIDs or users. */

#include "base/error.h"
#include "model/host.h"
#include "tests/unit/planner/dice.h"

typedef struct Nic {
        const char *netdev, *mac;
        const char *pci; /* NULL if it has neither RDMA nor DCB */
} Nic;

enum {
        NIC_LAG_FIRST, /* these two become one RDMA device in a bond */
        NIC_LAG_SECOND,
        NIC_RELOADED, /* it has devlink parameters and firmware knobs */
        NIC_SRIOV,
        NIC_PLAIN,
        NIC_MANAGED, /* by networkd */
        NIC_INFINIBAND,
        N_NICS,
};

extern const Nic nics[N_NICS];

/* What the node has now. */
extern Host *kernel;

/* With the settings that some other tool has left. */
void kernel_boot(Dice *dice);
void kernel_halt(void);

/* Makes the netdev and the RDMA device of NIC_RELOADED anew. */
void kernel_replug(void);

/* Tells the engine that something has changed. */
void kernel_send_event(void);

/* One line for each fact that rdmad has to put back. */
Strings kernel_describe(Arena *arena);

/* The rest is for the parts of the simulation. */

#define KERNEL_ADD(array, n) ARENA_APPEND(kernel->arena, array, n)
#define KERNEL_TEXT(text) arena_strdup(kernel->arena, (text))

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define REMOVE_IF(item, array, n, condition)              \
        do {                                              \
                size_t _kept = 0;                         \
                FOREACH(item, array, n)                   \
                        if (!(condition))                 \
                                (array)[_kept++] = *item; \
                (n) = _kept;                              \
        } while (false)
// NOLINTEND(bugprone-macro-parentheses)

static inline int refuse(Error *error, int code) {
        return error_set(error, code, "%m");
}

uint32_t kernel_next_index(void);

Link *kernel_add_link(const char *name, const char *kind);
void kernel_remove_link(const char *name);
void kernel_drop_routes(const Link *link, int family);
void kernel_drop_ipv6(Link *link);

void kernel_probe_nic(const Nic *nic);
/* After a link has joined a bond, or left one. */
void kernel_update_lag(void);
