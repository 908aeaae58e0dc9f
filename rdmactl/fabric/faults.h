/* SPDX-License-Identifier: MIT */
#pragma once

/* The probes that did not pass, gathered so that a fault which a thousand peers share is told once. */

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

/* By network, step and reason. */
ProbeFaults faults_gather(const Probes *probes, Arena *arena);
