/* SPDX-License-Identifier: MIT */
#pragma once

/* Where a network is on this host: its links, its RDMA port, its address and its GID. It is worked out anew
 * from each observation, so no index is ever remembered. */

#include "model/host.h"
#include "model/keys.h"

typedef struct Attachment {
        const NetworkSpec *network;
        const BondSpec *bond;

        /* Names of links, which need not exist yet. NULL if the port is not found, or has no netdev. */
        const char *base;   /* the port or bond that the file names */
        const char *netdev; /* what carries the address: `base`, or its VLAN or partition */
        const char *trunk;  /* `base`, or its parent if it is a VLAN itself */
        Strings members;    /* if `trunk` is a bond */
        const char *why_no_port;

        const Device *device;
        const Port *port;
        Prefix address; /* as the file gives it, or as found for "auto" */
        const Gid *gid;
        const Pkey *pkey;
} Attachment;

Attachment attachment_find(const Spec *spec, const NetworkSpec *network, const Host *host, Arena *arena);

/* The netdevs that have a cable: the members of a bond, or else the trunk. */
Strings attachment_cabled_links(const Attachment *at, Arena *arena);

/* Why a member of the bond carries no traffic, in words that follow its name; or NULL. */
const char *attachment_member_fault(const Attachment *at, const Host *host, const char *member);

/* Finds a link by its name, PCI address or MAC. */
const Link *link_find(const Host *host, const PortMatch *match);

/* Whether the port carries that link's traffic. */
bool port_serves(const Host *host, const Device *device, const Port *port, const Link *link);

/* For a virtual function with no address, user or stacked link, its physical function. Else NULL. */
const PciFunction *idle_vf_find_owner(const Host *host, const Device *device, const Port *port);

LinkType port_link_type(const Device *device, const Port *port);
/* The entry for a partition, or with 0 the first. */
const Pkey *port_find_pkey(const Port *port, uint16_t wanted);
/* The entry for an address on a netdev. With ROCE_UNSET it is v2, unless the port has only v1. */
const Gid *port_find_gid(const Port *port, const Address *address, RoceVersion version, const char *netdev);
