/* SPDX-License-Identifier: MIT */
#pragma once

/* What people pin to a link besides addresses and routes: neighbour entries, and next hop objects. */

#include "model/host.h"

struct nl_msg;
struct nlmsghdr;

/* Reads those of the links in scope. */
int neighbours_observe(Host *host, Error *error);

/* The dump of the proxy entries, which that of the neighbours leaves out. */
struct nl_msg *neighbour_proxies_query(void);

/* Returns the ifindex, or 0 for an entry that the kernel would learn again. */
uint32_t neighbour_parse(struct nlmsghdr *reply, Neighbour *ret);
