/* SPDX-License-Identifier: MIT */
#pragma once

/* The probes that did not pass, grouped so that a fault of a thousand peers is reported once. */

#include "rdmactl/fabric/probe.h"

typedef struct ProbeFault {
        const Probe *example;
        const char *reason; /* from probe_explain() */
        Strings peers;
} ProbeFault;

typedef struct ProbeFaults {
        ProbeFault *items;
        size_t n;
} ProbeFaults;

/* Groups the probes by network, step and reason. */
ProbeFaults faults_gather(const Probes *probes, Arena *arena);
