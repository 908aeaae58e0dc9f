/* SPDX-License-Identifier: MIT */
#pragma once

/* The snapshot format: a Host as JSON. */

#include "model/host.h"
#include "model/record.h"

#define SNAPSHOT_VERSION 1

json_t *host_to_json(const Host *host);
int host_load(const char *path, Host **ret, Error *error);

/* Every port of every device as one flat object each, for `rdmactl devices` and ListPorts. */
json_t *host_ports_to_json(const Host *host, bool with_gids);

extern const Field host_fields[], named_value_fields[];
