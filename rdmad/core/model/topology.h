/* SPDX-License-Identifier: MIT */
#pragma once

/* The PCI tree. It changes only with the hardware, so it is read on demand, and not with each Host. */

#include "model/spec.h"

typedef enum Answer {
        ANSWER_UNKNOWN,
        ANSWER_NO,
        ANSWER_YES,
} Answer;

static inline Answer answer_of(bool yes) {
        return yes ? ANSWER_YES : ANSWER_NO;
}

typedef enum PciKind {
        PCI_BRIDGE,
        PCI_NIC,
        PCI_GPU,
        PCI_DMA, /* the Data Direct function of a ConnectX-8, which has no RDMA device */
} PciKind;

typedef enum DevlinkMode {
        DEVLINK_RUNTIME,
        DEVLINK_DRIVERINIT,
        DEVLINK_PERMANENT,
} DevlinkMode;

typedef enum DevlinkType {
        DEVLINK_TYPE_UNKNOWN,
        DEVLINK_U8,
        DEVLINK_U16,
        DEVLINK_U32,
        DEVLINK_U64,
        DEVLINK_STRING,
        DEVLINK_BOOL,
} DevlinkType;

typedef struct DevlinkParameter {
        const char *name;
        DevlinkMode mode;
        DevlinkType type;
        const char *value;
} DevlinkParameter;

/* The values are as mstconfig prints them: "8", "ETH(2)". */
typedef struct FirmwareKnob {
        const char *name;
        const char *factory, *current, *next;
} FirmwareKnob;

typedef struct PciFunction {
        const char *pci;
        const char *driver;
        int32_t numa_node;
        const char *physical; /* for a virtual function, the one that it belongs to */
        int32_t vfs, max_vfs;
        int32_t vf_number;
        /* These two are known with the devices' users. */
        Strings lent;   /* its VFs and subfunctions whose devices are in another network namespace */
        Answer enabled; /* under vfio, whether a guest has it open */

        DevlinkParameter *parameters;
        size_t n_parameters;

        bool knobs_read;
        const char *knobs_error;
        FirmwareKnob *knobs;
        size_t n_knobs;

        NamedValue *values; /* of host/attributes.c */
        size_t n_values;

        /* The rest is known only in a Topology. */
        PciKind kind;
        uint32_t vendor, model;
        const char *parent;       /* the bridge above it */
        int32_t speed, max_speed; /* MT/s */
        int32_t width, max_width;
        Answer acs_redirects;
        int32_t acs; /* the control word */
        Answer ats;  /* whether it translates addresses by itself */
        bool switchdev;
} PciFunction;

/* The NICs and GPUs, and the bridges above them. */
typedef struct Topology {
        PciFunction *functions;
        size_t n_functions;
} Topology;
