/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon has learned of the peers, kept under /run for rdmactl, librdmad and its own next start. */

#include "plan/report.h"
#include "table/table-file.h"

#define PEERS_FILE RUN_DIRECTORY "/" PEERS_NAME

/* NULL if there is no such file, or it is about another roster. */
const Peers *peers_load(const Roster *roster, Arena *arena);

/* A copy of the report, with the peers in its table. */
const Report *report_with_peers(const Report *report, const Peers *peers, Arena *arena);
