/* SPDX-License-Identifier: MIT */
#pragma once

/* A check is a function of a Case that does no I/O. checks/table.c gives each its id. */

#include <inttypes.h>

#include "rdmactl/doctor/checked-port.h"
#include "rdmactl/doctor/evidence.h"
#include "rdmactl/doctor/profile.h"

#define APPLY_COMMAND "rdmactl apply"

typedef struct CheckContext {
        const View *view;
        const Spec *spec;
        const Host *host;
        const Evidence *evidence;
        Profiles profiles;
        CheckedPorts ports;

        Arena *arena;
        Diagnosis *diagnosis;
        const char *id; /* of the check that runs */
} CheckContext;

Diagnosis diagnose(const View *view, const Evidence *evidence, const Profiles *profiles, Arena *arena);

/* `fix` may be left out where there is a command, and `remedy` where that is all it takes. A second finding
 * with the same summary is dropped. */
void found(CheckContext *c, Finding finding);
void skip(CheckContext *c, const char *format, ...) _printf_(2, 3);

/* Each skips the check, and gives false, if what it names is lacking. */
bool have_evidence(CheckContext *c);
bool have_devices(CheckContext *c);
bool have_variables(CheckContext *c, const Process *process);

#define TEXT(c, ...) arena_printf((c)->arena, __VA_ARGS__)

/* As one word for a shell. Names come from snapshots, and commands are pasted as root. */
const char *quoted(CheckContext *c, const char *word);
const char *amount(CheckContext *c, int64_t bytes); /* "8 MiB", "unlimited" */
const char *range_text(CheckContext *c, const VersionRange *range);

/* Of a unit that starts other users' jobs, which get its limits and not its privilege. */
bool starts_jobs(const char *unit);
/* One of rdmad's programs. Their units give them what they need, and no more on purpose. */
bool is_our_own(const Process *process);

/* Whether the user asks about it: it is a target, or the caller where there is none. */
bool is_subject(const CheckContext *c, const Process *process);
/* That, or it holds a device. */
bool is_examined(const CheckContext *c, const Process *process);
const char *process_title(CheckContext *c, const Process *process);
/* The service whose settings would mend it, or NULL. A job that cron or slurmd has started is no reason to
 * restart those. */
const char *process_service(const CheckContext *c, const Process *process);
const char *variable_text(CheckContext *c, const Process *process, const Variable *variable);
/* "set NAME=VALUE in ...". With `value` NULL, "remove NAME from ...". */
const char *variable_fix(CheckContext *c, const Process *process, const Variable *variable,
                         const char *value);
/* Writes these lines into a drop-in of a service, and restarts it. */
const char *drop_in_command(CheckContext *c, const char *unit, const char *name, const char *lines);

/* Whether the node has another value than the configuration wants. */
bool setting_differs(const Setting *setting);
const Device *find_device(const CheckContext *c, const char *name);
const SelfTest *find_self_test(const CheckContext *c, const CheckedPort *checked, SelfTestStep step,
                               uint32_t gid_index);
const Profile *find_profile_needing(const CheckContext *c, Need need);
/* Whether that workload would run on this lane's kind of link. */
bool profile_fits_port(const Profile *profile, const CheckedPort *checked);
/* Whether rdmad sets this lane's links and addresses, so that apply restores them. */
bool checked_is_managed(const CheckedPort *checked);

typedef void Check(CheckContext *c);

Check check_device_none, check_device_access, check_device_netns, check_device_self_test;
Check check_stack_module, check_stack_provider, check_stack_mixed;
Check check_port_down, check_port_management, check_port_no_sm, check_port_link_layer, check_port_pkey;
Check check_gid_missing, check_gid_index;
Check check_route_same_subnet, check_route_missing;
Check check_bond_degraded, check_bond_no_lag;
Check check_mtu_mismatch, check_qos_mismatch;
Check check_memlock_process, check_memlock_slurm, check_memory_register;
Check check_limit_mappings, check_limit_files, check_limit_shm, check_limit_cgroup;
Check check_hugepages_short, check_memory_dax;
Check check_config_invalid, check_firmware_pending, check_manager_conflict;
Check check_pcie_degraded, check_pcie_acs, check_gpu_peermem;
Check check_process_no_rdma, check_process_variable, check_process_privilege;
Check check_kernel_version, check_kernel_config, check_device_capability, check_device_position;
