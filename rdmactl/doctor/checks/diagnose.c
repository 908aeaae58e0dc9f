/* SPDX-License-Identifier: MIT */

#include "rdmactl/doctor/checks/check.h"

/* From the device upwards, so that among findings of one severity a cause comes before its effects. The ids
 * are public, and docs/troubleshooting.md lists them. */
static const struct {
        const char *id;
        Check *run;
} checks[] = {
        { "config.invalid", check_config_invalid },
        { "device.none", check_device_none },
        { "device.netns", check_device_netns },
        { "device.access", check_device_access },
        { "stack.module", check_stack_module },
        { "stack.provider", check_stack_provider },
        { "stack.mixed", check_stack_mixed },
        { "manager.conflict", check_manager_conflict },
        { "port.link-layer", check_port_link_layer },
        { "port.down", check_port_down },
        { "port.management", check_port_management },
        { "port.no-sm", check_port_no_sm },
        { "port.pkey", check_port_pkey },
        { "bond.degraded", check_bond_degraded },
        { "bond.no-lag", check_bond_no_lag },
        { "gid.missing", check_gid_missing },
        { "gid.index", check_gid_index },
        { "mtu.mismatch", check_mtu_mismatch },
        { "route.same-subnet", check_route_same_subnet },
        { "route.missing", check_route_missing },
        { "qos.mismatch", check_qos_mismatch },
        { "memlock.process", check_memlock_process },
        { "memlock.slurm", check_memlock_slurm },
        { "limit.mappings", check_limit_mappings },
        { "limit.files", check_limit_files },
        { "limit.shm", check_limit_shm },
        { "limit.cgroup", check_limit_cgroup },
        { "memory.register", check_memory_register },
        { "memory.dax", check_memory_dax },
        { "hugepages.short", check_hugepages_short },
        { "device.self-test", check_device_self_test },
        { "firmware.pending", check_firmware_pending },
        { "pcie.degraded", check_pcie_degraded },
        { "pcie.acs", check_pcie_acs },
        { "gpu.peermem", check_gpu_peermem },
        { "process.variable", check_process_variable },
        { "process.privilege", check_process_privilege },
        { "process.no-rdma", check_process_no_rdma },
        { "kernel.version", check_kernel_version },
        { "kernel.config", check_kernel_config },
        { "device.capability", check_device_capability },
        { "device.position", check_device_position },
};

static void sort_findings(Diagnosis *diagnosis) {
        Finding *findings = diagnosis->findings;

        /* By insertion, as equals have to keep their order. */
        for (size_t i = 1; i < diagnosis->n_findings; i++)
                for (size_t j = i; j > 0 && findings[j].severity > findings[j - 1].severity; j--)
                        SWAP(findings[j], findings[j - 1]);
}

Diagnosis diagnose(const View *view, const Evidence *evidence, const Profiles *profiles, Arena *arena) {
        Diagnosis diagnosis = {};
        CheckContext c = {
                .view = view,
                .spec = view->spec,
                .host = view->host,
                .evidence = evidence,
                .profiles = *profiles,
                .ports = checked_ports_find(view, arena),
                .arena = arena,
                .diagnosis = &diagnosis,
        };

        FOREACH(check, checks, ELEMENTSOF(checks)) {
                c.id = check->id;
                strings_add(arena, &diagnosis.ids, check->id);
                check->run(&c);
        }

        sort_findings(&diagnosis);
        return diagnosis;
}
