/* SPDX-License-Identifier: MIT */
#pragma once

/* This node's part of the configuration, as a snapshot carries it. */

#include "model/host.h"
#include "model/record.h"

/* The class of the texts below each key, at any depth. All other texts are prose. */
extern const Field settings_fields[];

/* Null if the node has no configuration, or no place in it. */
json_t *settings_to_json(const Spec *spec);

/* NULL or null gives the Spec of a node with no configuration. */
int settings_from_json(const json_t *json, const Host *host, Spec **ret, Error *error);

/* A string in the configuration's syntax. */
const char *config_quote(Arena *arena, const char *text);

/* What a snapshot holds besides the host; an empty object if nothing. */
json_t *recorded_evidence(const Host *host);
