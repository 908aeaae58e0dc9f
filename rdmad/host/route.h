/* SPDX-License-Identifier: MIT */
#pragma once

/* Routes and source rules, over rtnetlink. */

#include "model/host.h"

/* Needs the links. */
int routes_observe(Host *host, Error *error);

int route_replace(const Route *route, uint32_t ifindex, Error *error);
int route_delete(const Route *route, uint32_t ifindex, Error *error);
int rule_add(const Rule *rule, Error *error);
int rule_delete(const Rule *rule, Error *error);
