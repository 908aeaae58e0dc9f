/* SPDX-License-Identifier: MIT */
#pragma once

/* What this node's networks mean in the variables and flags of each framework. */

#include "rdmactl/cli/view.h"

/* A network that is to be used, with the port that carries it. */
typedef struct SelectedNetwork {
        const Attachment *at;
        const LocalEndpoint *local;
} SelectedNetwork;

typedef struct SelectedNetworks {
        SelectedNetwork *items;
        size_t n;
} SelectedNetworks;

typedef struct Environment {
        Arena *arena;
        const Host *host;
        const char *bootstrap; /* the netdev of a network without RDMA, or NULL */
        bool by_index;         /* for versions that know no address ranges */

        NamedValue *variables; /* no value is empty */
        size_t n_variables;
        Strings flags; /* perftest's */
        Strings warnings;
} Environment;

#define ENVIRONMENT_OPTIONS                                                                                 \
        { "for", "NAMES", "nccl, ucx, nvshmem, libfabric, openmpi, mooncake (default: all); or perftest" }, \
                { "network", "NAMES", "Only these networks" }, {                                            \
                "gid-index", NULL, "Name GIDs by index, for versions that know no address range"            \
        }

/* Loads the node and follows ENVIRONMENT_OPTIONS. The results live in the arena of `args`. */
int environment_build(const Args *args, Environment *ret, Error *error);
void environment_log_warnings(const Environment *env);

/* For the frameworks. A variable that the user has set keeps the user's value. */
void environment_set(Environment *env, const char *name, const char *format, ...) _printf_(3, 4);
/* Keeps the user's value of a variable, and returns whether there is one. */
bool environment_keep(Environment *env, const char *name);
void environment_warn(Environment *env, const char *format, ...) _printf_(2, 3);

typedef struct Framework {
        const char *name;
        bool speaks_iwarp;
        bool takes_flags; /* in place of variables, and for one network */
        void (*add)(Environment *env, const SelectedNetworks *selection);
} Framework;

extern const Framework frameworks[]; /* ends with an empty one */
