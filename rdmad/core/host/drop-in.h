/* SPDX-License-Identifier: MIT */
#pragma once

/* The files that rdmad puts in /etc. Each is wholly its own, so that removing it undoes it. */

#include "model/host.h"

#define DROP_IN_NAME "90-rdmad.conf"
#define DROP_IN_LIMITS "/etc/security/limits.d/" DROP_IN_NAME
#define DROP_IN_SYSTEM "/etc/systemd/system.conf.d/" DROP_IN_NAME
#define DROP_IN_USER "/etc/systemd/user.conf.d/" DROP_IN_NAME
#define DROP_IN_MODPROBE "/etc/modprobe.d/" DROP_IN_NAME
#define DROP_IN_UNITS "/etc/systemd/system"

/* The link's name follows these prefixes. networkd takes the first file that matches. For NetworkManager a
 * later file can replace the list of unmanaged links, and the first release used the early prefix there too.
 */
#define DROP_IN_FIRST "00-rdmad-"
#define DROP_IN_LAST "zzz-rdmad-"
#define DROP_IN_NETWORKD "/etc/systemd/network"
#define DROP_IN_NM "/etc/NetworkManager/conf.d"

#define DROP_IN_HEADER "# Written by rdmad, which undoes any edit. Change /etc/rdmad/rdmad.conf instead.\n"

void drop_ins_observe(Host *host);

/* NULL removes the file. */
int drop_in_set(const char *path, const char *text, Error *error);
