/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/network-status.h"
#include "table/local-endpoint.h"

/* One endpoint for each RDMA network, usable or not, and one for each other address that a port serves. */
LocalEndpoints local_endpoints_build(const Roster *roster, const NetworkStatus *statuses, size_t n_statuses,
                                     const Host *host, Arena *arena);
