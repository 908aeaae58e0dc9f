/* SPDX-License-Identifier: MIT */
#pragma once

/* What a physical function sets for its VFs, over rtnetlink. Its Link.values gain "vfs", their number, and
 * for each of them "vfN.mac" and "vfN.trust", or on InfiniBand "vfN.guid". */

#include "base/error.h"
#include "model/host.h"

void vfs_observe(Host *host);
int vf_set(const Link *link, const char *name, const char *value, Error *error);

/* A VF reads its MAC and its GUID when its driver is bound. This destroys its devices, and makes them anew.
 */
int vf_bind_anew(const PciFunction *vf, Error *error);
