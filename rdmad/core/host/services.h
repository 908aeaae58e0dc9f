/* SPDX-License-Identifier: MIT */
#pragma once

/* The other services that rdmad deals with: systemd, systemd-networkd and NetworkManager. The requests wait
 * for their answer, so the daemon makes them from a child. */

#include "model/host.h"

#define NETWORKD "systemd-networkd"
#define NETWORK_MANAGER "NetworkManager"
#define WAIT_ONLINE NETWORKD "-wait-online.service"

/* Finds each link's manager. It reads their state files where those tell, so that a stuck manager
 * cannot block it. */
void services_observe(Host *host);
/* Clears Host.boot_awaits_networkd if a link that the Host leaves out is online, such as someone's VLAN.
 * There may be thousands, so it looks only where a takeover makes that matter. */
void services_weigh_omitted_links(Host *host, const Spec *spec);

/* NULL unless NAME.service is running. */
const char *service_command_line(const char *name, Arena *arena);

int systemd_reload(Error *error);

/* Loads through modprobe@.service, so that the daemon needs no CAP_SYS_MODULE. */
int systemd_load_module(const char *name, Error *error);

/* Has each running link manager read its files again, and waits for it to let go of the `released` links. */
int link_managers_reload(const Host *host, const Strings *released, Error *error);
