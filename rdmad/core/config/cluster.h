/* SPDX-License-Identifier: MIT */
#pragma once

/* What each node of the cluster gets, once its overrides are applied. */

#include "config/networks.h"
#include "config/overrides.h"
#include "model/roster-builder.h"

typedef struct Cluster {
        const Value *document;
        Networks networks; /* before any override */
        const Roster *roster;
        const RosterBuilder *rows;
        Combination **combinations; /* one for each node of the roster */
} Cluster;

/* Checks each setting of the document and its overrides by itself, even if no node gets it. */
bool cluster_check_settings(Reader *reader, const Value *document, const Networks *networks);

/* Checks that the settings of every node fit together. */
bool cluster_check_nodes(Reader *reader, const Cluster *cluster);

/* Fills in the spec from `networks` on, for spec->self, which may be NULL. It copies all it needs. */
bool cluster_fill_spec(Reader *reader, const Cluster *cluster, Spec *spec);
