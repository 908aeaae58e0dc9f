/* SPDX-License-Identifier: MIT */
#pragma once

/* Which links concern rdmad: those that RDMA, the file or the ledger has to do with, and those that are
 * stacked with them. A host may have thousands of others, which must cost nothing. */

#include "model/host.h"

typedef struct Scope {
        const Spec *spec; /* may be NULL */
        Strings names, macs, functions;
} Scope;

Scope scope_of(const Spec *spec, Arena *arena);
void scope_add_port(Scope *scope, const PortMatch *port, Arena *arena);
void scope_add_link(Scope *scope, const char *name, Arena *arena);
ShortText scope_digest(const Scope *scope);

/* Whether the address may tell this node's row, or the link of a network. */
bool scope_has_address(const Scope *scope, const Address *address);

/* Whether the link is in scope by itself. Without `pci_known`, whether it may be. */
bool scope_has_link(const Scope *scope, const Host *host, const Link *link, bool pci_known);

/* Sets Link.in_scope, and clears it nowhere. */
void scope_mark_links(const Scope *scope, Host *host, bool pci_known);

static inline bool link_is_physical(const Link *link) {
        return !link->kind || streq(link->kind, "ipoib");
}
