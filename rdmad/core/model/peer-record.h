/* SPDX-License-Identifier: MIT */
#pragma once

/* What a node says of itself through etcd. rdmad-etcd checks each record against the configuration, and the
 * daemon, which does not trust it, checks again. */

#include "model/summary.h"

#define PEER_RECORD_VERSION 1

typedef struct PeerEndpoint {
        const char *network;
        Address address, gid;
        int32_t lid; /* -1 for none */
} PeerEndpoint;

typedef struct PeerRecord {
        Presence presence; /* the rest counts only if that is "up" */
        State state;
        PeerEndpoint *endpoints;
        size_t n_endpoints;
} PeerRecord;

/* Whether there is anything that only the node can tell: an "auto" address, or a GID and a LID. */
bool endpoint_is_open(const Roster *roster, const Endpoint *endpoint);

/* -EBADMSG if it is impossible, or contradicts the configuration. */
int peer_record_check(const PeerRecord *peer_record, const Spec *spec, const Node *node, Error *error);

/* The endpoint's address, GID and LID after a valid record. What the file gives is never replaced. */
Learned peer_record_apply(const PeerRecord *peer_record, const Roster *roster, const Endpoint *endpoint);

/* A record is two lines of JSON: the state and endpoints, then the summary without the node's name. Most
 * nodes have the same second line, which a reader parses only once. The caller frees the text. */
char *peer_record_format(const Table *table, State state, const Summary *summary);

/* Parses a record's first line. The result still needs peer_record_check(). */
int peer_record_from_json(const json_t *json, Arena *arena, PeerRecord *ret, Error *error);
