/* SPDX-License-Identifier: MIT */
#pragma once

/* The node itself: its names, sysctls, modules, and the limits that its units run with. */

#include "model/host.h"

void system_observe(Host *host);
void system_observe_sysctls(Host *host, const Strings *names, const Spec *spec);
void system_observe_limits(Host *host);

int system_set_sysctl(const char *name, const char *value);

/* Where systemd keeps its tree of control groups. */
const char *system_cgroup_root(void);
