/* SPDX-License-Identifier: MIT */
#pragma once

/* Netdevs and their addresses, over rtnetlink. */

#include "model/scope.h"

struct nl_msg;
struct nlmsghdr;

/* Walks all links, and returns the names of those that the Host has to list. Needs the devices. */
int links_survey(Host *host, const Scope *scope, bool all, Strings *ret, Error *error);
/* Reads the links with these names, skipping those that do not exist. */
int links_observe(Host *host, const Strings *names, Error *error);
int addresses_observe(Host *host, Error *error);

/* The request for one link, or with NULL for all. */
struct nl_msg *link_query(const char *name);
/* Adds the link that a reply or an event describes. Returns NULL if it describes none. */
Link *link_parse(Host *host, struct nlmsghdr *reply);
/* Returns the ifindex, or 0 if it is no IP address. */
uint32_t link_address_parse(struct nlmsghdr *reply, LinkAddress *ret);

int link_set_up(uint32_t ifindex, bool up, Error *error);
int link_set_mtu(uint32_t ifindex, uint32_t mtu, Error *error);
int link_set_mac(uint32_t ifindex, const char *mac, Error *error);
int link_set_alias(uint32_t ifindex, const char *alias, Error *error);
int link_set_master(uint32_t ifindex, uint32_t master, Error *error);                 /* 0 releases it */
int link_set_ipv4_option(uint32_t ifindex, int option, uint32_t value, Error *error); /* IPV4_DEVCONF_* */

/* `mac` is used only if it is one of Ethernet, and may be NULL. */
int link_add_bond(const char *name, const char *mac, const BondOptions *options, Error *error);
/* Sends only what differs, as the kernel refuses even an unchanged mode while the bond has members. */
int link_change_bond(const Link *bond, const BondOptions *options, Error *error);
int link_add_vlan(const char *name, uint32_t parent, uint16_t id, Error *error);
int link_add_partition(const char *name, uint32_t parent, uint16_t pkey, Error *error);
int link_delete(uint32_t ifindex, Error *error);

int link_add_address(uint32_t ifindex, const Prefix *prefix, Error *error);
int link_delete_address(uint32_t ifindex, const Prefix *prefix, Error *error);
