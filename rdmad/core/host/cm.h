/* SPDX-License-Identifier: MIT */
#pragma once

/* The defaults of rdma_cm, in configfs. They are lost whenever a device registers anew. */

#include "model/host.h"

/* Reading needs a directory that only root can make, and that is removed again. Unless `may_create`, the
 * defaults stay unknown where there is none. */
void cm_observe(Host *host, bool may_create);

int cm_set_version(const Device *device, const Port *port, RoceVersion version, Error *error);
int cm_set_tos(const Device *device, const Port *port, const char *tos, Error *error);
