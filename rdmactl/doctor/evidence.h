/* SPDX-License-Identifier: MIT */
#pragma once

/* What the checks need to know beyond the Host. Plain data, which a snapshot carries. As in a Host, unknown
 * is NULL, -1 or the first value of an enum; an unlimited limit is INT64_MAX. */

#include "model/rail.h"

#define UNLIMITED INT64_MAX

typedef enum Answer {
        ANSWER_UNKNOWN,
        ANSWER_NO,
        ANSWER_YES,
} Answer;

static inline Answer answer_of(bool yes) {
        return yes ? ANSWER_YES : ANSWER_NO;
}

/* A setting of a framework, or of a program that tunes the node. */
typedef struct Variable {
        const char *name, *value;
        const char *file; /* NULL for the environment */
} Variable;

typedef enum Barrier {
        BARRIER_ABSENT, /* not in its /dev */
        BARRIER_MODE,
        BARRIER_CGROUP,
        BARRIER_PRIVATE_DEVICES,
        BARRIER_DEVICE_POLICY,
} Barrier;

typedef struct Denial {
        const char *path;
        Barrier barrier;
} Denial;

typedef enum Role {
        ROLE_CALLER, /* rdmactl, which stands for whatever its shell starts */
        ROLE_TARGET, /* named by --pid or --unit, or a descendant */
        ROLE_USER,   /* it holds a device */
} Role;

typedef struct Process {
        Role role;
        int32_t pid; /* -1 for what a stopped unit would start */
        const char *name;
        const char *unit; /* the system service that it is in */
        bool leads_unit;  /* systemd started it, and not another process of the service */
        int64_t uid;
        Strings groups;  /* as numbers */
        Answer ipc_lock; /* CAP_IPC_LOCK, where it counts: in the first user namespace */
        bool user_namespace;

        int64_t memlock, pinned;
        int64_t max_files, files;
        int64_t mappings;        /* if known, so is the next */
        Strings libraries;       /* each libibverbs */
        int64_t shm_size;        /* of its /dev/shm */
        const char *rdma_cgroup; /* an exhausted limit there */

        Denial *denials;
        size_t n_denials;
        const char *why_access_unknown;
        Answer other_netns;
        Strings addresses; /* of its network namespace, if that may be another */
        Answer sees_devices;

        bool variables_known;
        Variable *variables;
        size_t n_variables;
} Process;

typedef struct DeviceNode {
        const char *device;
        const char *path;
} DeviceNode;

/* In the order in which they are tried. */
typedef enum TrialStep {
        TRIAL_OPEN,
        TRIAL_RESOURCES,
        TRIAL_ADDRESS_HANDLE,
        TRIAL_RTR,
        TRIAL_LOOPBACK,
        TRIAL_DCT,
} TrialStep;

typedef struct Trial {
        const char *device;
        uint32_t port, gid_index;
        TrialStep step;
        Answer works; /* unknown if it could not be tried */
        const char *detail;
} Trial;

typedef struct Registration {
        const char *device;
        int64_t wanted;
        int64_t largest;   /* that worked */
        int64_t available; /* memory; no more than this was tried */
        const char *error; /* of the smallest size that failed: "ENOMEM" */
        bool timed_out;
} Registration;

typedef struct Module {
        const char *name;
        bool out_of_tree;
} Module;

typedef enum PciKind {
        PCI_BRIDGE,
        PCI_NIC,
        PCI_GPU,
} PciKind;

typedef struct PciDevice {
        const char *pci;
        PciKind kind;
        uint32_t vendor, model;
        const char *driver;
        const char *parent;       /* the bridge above it */
        int32_t speed, max_speed; /* MT/s */
        int32_t width, max_width;
        Answer acs_redirects;
        bool switchdev;
} PciDevice;

typedef struct Flaps {
        const char *device;
        uint32_t port;
        uint32_t count; /* since the driver started */
} Flaps;

typedef struct Peer {
        uint32_t id;
        const char *network;
        Address address;
} Peer;

/* A verdict that rests on the daemon's own records. */
typedef struct Setback {
        const char *kind, *target, *reason;
        State state;
} Setback;

typedef struct Evidence {
        bool collected; /* false for a snapshot that has none */
        int64_t uptime; /* seconds */

        Answer first_netns, shared_netns;
        Strings interfaces; /* ib_uverbs, rdma_ucm and ib_umad, if they are loaded or built in */
        DeviceNode *nodes;
        size_t n_nodes;
        Strings providers;
        Strings verbs_order;
        Module *modules;
        size_t n_modules;
        const char *ofed; /* the version that is installed */
        Answer ofed_library, legacy_verbs;

        /* Sysctls, kernel options, and "PATH has TEXT" for what a profile looks for in files. */
        Knob *facts;
        size_t n_facts;
        int64_t default_hugepage_size;
        const char *transparent_hugepages;
        Strings dax_sizes;
        Answer peer_memory, open_gpu_driver;
        PciDevice *pci;
        size_t n_pci;
        Flaps *flaps;
        size_t n_flaps;

        const char *slurm_file, *slurm_propagate, *slurm_except;
        Variable *tuned;
        size_t n_tuned;

        int32_t target_pid;
        const char *target_unit;
        Process *processes;
        size_t n_processes;
        bool processes_omitted;
        Trial *trials;
        size_t n_trials;
        Registration *registrations;
        size_t n_registrations;

        Peer *peers;
        size_t n_peers;
        bool peers_omitted;
        Setback *setbacks;
        size_t n_setbacks;
        const char *configuration_error;
} Evidence;

json_t *evidence_to_json(const Evidence *evidence);
int evidence_from_json(const json_t *json, Arena *arena, Evidence *ret, Error *error);

/* A fact that is a number, or -1. One beyond INT64_MAX reads as that. */
int64_t evidence_number(const Evidence *evidence, const char *name);
const PciDevice *evidence_pci(const Evidence *evidence, const char *pci);
const Process *evidence_caller(const Evidence *evidence);
const Variable *process_variable(const Process *process, const char *name);

extern const Words trial_step_words;
