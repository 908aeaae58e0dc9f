/* SPDX-License-Identifier: MIT */

#include "rdmactl/doctor/variables.h"
#include "config/reader.h"

const Dialect dialects[] = {
        {
                .name = "NCCL",
                .devices = "NCCL_IB_HCA",
                .gid_index = "NCCL_IB_GID_INDEX",
                .traffic_class = "NCCL_IB_TC",
                .sends_unmarked = true,
                .matches_prefixes = true,
                .gid_index_for_roce = true,
        },
        {
                .name = "UCX",
                .devices = "UCX_NET_DEVICES",
                .gid_index = "UCX_IB_GID_INDEX",
                .traffic_class = "UCX_IB_TRAFFIC_CLASS",
                .mtu = "UCX_IB_PATH_MTU",
        },
        {
                .name = "NVSHMEM",
                .devices = "NVSHMEM_HCA_LIST",
                .gid_index = "NVSHMEM_IB_GID_INDEX",
                .traffic_class = "NVSHMEM_IB_TRAFFIC_CLASS",
                .sends_unmarked = true,
                .matches_prefixes = true,
        },
        {
                .name = "Mooncake",
                .devices = "MC_TE_FILTERS",
                .gid_index = "MC_GID_INDEX",
                .traffic_class = "MC_IB_TC",
                .mtu = "MC_MTU",
        },
        {
                .name = "libfabric",
                .devices = "FI_VERBS_DEVICE_NAME",
                .gid_index = "FI_VERBS_GID_IDX",
                .matches_prefixes = true,
        },
        {
                .name = "Open MPI",
                .devices = "OMPI_MCA_btl_openib_if_include",
                .gid_index = "OMPI_MCA_btl_openib_gid_index",
        },
};
const size_t n_dialects = ELEMENTSOF(dialects);

bool variable_matters(const char *name) {
        const Words *others = WORDS("NCCL_IB_DISABLE", "NCCL_NET", "NCCL_CROSS_NIC", "NCCL_IB_PKEY",
                                    "UCX_TLS", "UCX_IB_ROCE_SUBNETS", "FI_PROVIDER", "MC_FORCE_TCP");

        FOREACH(f, dialects, n_dialects)
                if (streq(name, f->devices) || streq(name, f->gid_index) || streq(name, f->traffic_class) ||
                    streq(name, f->mtu))
                        return true;
        return word_find(others, name) >= 0;
}

/* "mlx5_0" or "mlx5_0:1" */
static bool entry_matches(const char *entry, bool as_prefix, const Device *device, const Port *port) {
        size_t length = strcspn(entry, ":");

        if (strncmp(entry, device->name, length) != 0 || (!as_prefix && device->name[length] != '\0'))
                return false;
        return entry[length] == '\0' || strtoul(entry + length + 1, NULL, 10) == port->number;
}

bool framework_uses_port(const Dialect *framework, const Process *process, const Device *device,
                         const Port *port) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const Variable *variable = process_variable(process, framework->devices);

        if (!variable || isempty(variable->value) || streq(variable->value, "all"))
                return true;

        bool excludes = variable->value[0] == '^';
        bool exact = variable->value[excludes] == '=';
        Strings entries = strings_split(arena, variable->value + excludes + exact, ", ");

        FOREACH(entry, entries.items, entries.n)
                if (entry_matches(*entry, framework->matches_prefixes && !exact, device, port))
                        return !excludes;
        return excludes;
}

static bool ucx_transports_allow_rdma(const char *list) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings names = strings_split(arena, list + (list[0] == '^'), ",");

        if (list[0] == '^')
                return !strings_contain(&names, "ib");

        FOREACH(name, names.items, names.n)
                if (word_find(WORDS("all", "ib", "rc", "ud", "dc", "srd"),
                              arena_strndup(arena, *name, strcspn(*name, "_:"))) >= 0)
                        return true;
        return names.n == 0;
}

static bool bans_rdma(const Variable *variable) {
        if (streq(variable->name, "NCCL_IB_DISABLE"))
                return strtol(variable->value, NULL, 0) != 0;
        if (streq(variable->name, "NCCL_NET"))
                return strcaseeq(variable->value, "socket");
        if (streq(variable->name, "UCX_TLS"))
                return !ucx_transports_allow_rdma(variable->value);
        if (streq(variable->name, "FI_PROVIDER"))
                return word_find(WORDS("tcp", "sockets", "udp", "tcp;ofi_rxm", "^verbs"), variable->value) >=
                       0;
        return streq(variable->name, "MC_FORCE_TCP");
}

const Variable *process_find_rdma_ban(const Process *process) {
        return FIND(variable, process->variables, process->n_variables, bans_rdma(variable));
}
