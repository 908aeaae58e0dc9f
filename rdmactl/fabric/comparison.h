/* SPDX-License-Identifier: MIT */
#pragma once

/* The summaries of many nodes, and where they differ. */

#include "model/summary.h"
#include "rdmactl/fabric/probe.h"

typedef struct Member {
        const char *name;
        Summary summary;
        const char *why_missing; /* NULL if there is a summary */
} Member;

typedef struct Comparison {
        Arena *arena;
        const char *source; /* "etcd", "probes" or "snapshots" */
        Member *members;
        size_t n_members;
} Comparison;

/* This node and its peers: from etcd if the daemon has learned from it, else by probes. */
int comparison_of_cluster(const View *view, const Selection *selection, Arena *arena, Comparison *ret,
                          Error *error);
/* Compares the snapshots that the operands name. */
int comparison_of_snapshots(const Args *args, Comparison *ret, Error *error);

typedef struct Group {
        const char *value; /* NULL for those of whom it is unknown */
        Strings nodes;
        bool odd; /* it is not the one largest group */
} Group;

typedef struct ComparedField {
        const char *name;
        const char *network; /* NULL for a field of the whole node */
        Group *groups;       /* the largest first, the unknown last */
        size_t n_groups;
        bool differs;
} ComparedField;

typedef struct ComparedFields {
        ComparedField *items;
        size_t n;
} ComparedFields;

/* Leaves out the fields that no node knows. A network's fields cover the nodes that are on it. */
ComparedFields comparison_fields(const Comparison *comparison);

/* The nodes that are missing, with the reason as each group's value. */
ComparedField comparison_missing(const Comparison *comparison);
