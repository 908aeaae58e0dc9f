/* SPDX-License-Identifier: MIT */
#pragma once

/* The probes that did not pass, gathered so that a fault which a thousand peers share is told once. */

#include "rdmactl/fabric/probe.h"

typedef struct Fault {
        const Probe *example;
        const char *reason; /* from probe_explain() */
        Strings peers;
} Fault;

typedef struct Faults {
        Fault *items;
        size_t n;
} Faults;

/* By network, step and reason. */
Faults faults_gather(const Probes *probes, Arena *arena);
