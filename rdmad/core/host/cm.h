/* SPDX-License-Identifier: MIT */
#pragma once

/* The defaults of rdma_cm, in configfs. They are lost whenever a device registers anew. */

#include "model/host.h"

/* Reads the defaults. That needs a directory in configfs, which is made for a moment if `may_create`. */
void cm_observe(Host *host, bool may_create);

int cm_set_version(const Device *device, const Port *port, RoceVersion version, Error *error);
int cm_set_tos(const Device *device, const Port *port, const char *tos, Error *error);
