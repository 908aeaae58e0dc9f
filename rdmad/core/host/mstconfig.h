/* SPDX-License-Identifier: MIT */
#pragma once

/* Firmware knobs of NVIDIA (Mellanox) cards. mstconfig needs far more privilege than the daemon has, so it
 * runs in a unit of its own, behind a socket that only root can reach. A request is one line:
 *
 *      query PCI [NAME]
 *      set PCI NAME=VALUE...
 *
 * The answer is mstconfig's output, and then a line MSTCONFIG_EXIT with its exit status. */

#include "base/paths.h"
#include "model/host.h"

#define MSTCONFIG_SOCKET RUN_DIRECTORY "/mstconfig"
#define MSTCONFIG_EXIT "rdmad-mstconfig: exit "

/* A query takes seconds, so its answer is kept under /run, where an observation finds it. So is a failure.
 * `names` are asked for one by one if the whole table lacks them, as it does the elements of an array. */
int mstconfig_query(const Host *host, const char *pci, const Strings *names, Error *error);
void mstconfig_observe(Host *host);
void mstconfig_forget(void);

/* `assignments` are NAME=VALUE. */
int mstconfig_set(const Host *host, const char *pci, const Strings *assignments, Error *error);

/* Adds the knobs or the error in the output of `mstconfig -e query`, version 4.21 or later. */
void mstconfig_parse(Arena *arena, const char *output, PciFunction *function);
const char *mstconfig_find_error(Arena *arena, const char *output);

/* "ETH", "eth", "2" and "ETH(2)" all equal what mstconfig prints as "ETH(2)". */
bool mstconfig_value_equal(const char *printed, const char *wanted);
/* The spelling that `mstconfig set` takes. */
const char *mstconfig_value_argument(Arena *arena, const char *wanted);
