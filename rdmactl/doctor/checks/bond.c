/* SPDX-License-Identifier: MIT */

#include "model/lag.h"
#include "rdmactl/doctor/checks/check.h"

typedef void BondCheck(CheckContext *c, const Attachment *at, bool configured);

static void for_each_bond(CheckContext *c, BondCheck *check) {
        Strings seen = {};

        FOREACH(checked, c->ports.items, c->ports.n)
                if (checked->configured && checked->at.members.n > 0 &&
                    host_link(c->host, checked->at.trunk)) {
                        strings_add(c->arena, &seen, checked->at.trunk);
                        check(c, &checked->at, true);
                }

        FOREACH(link, c->host->links, c->host->n_links) {
                if (!link_is_bond(link) || strings_contain(&seen, link->name))
                        continue;

                Attachment at = attachment_improvise(
                        c->view, link, link->layer == LAYER_INFINIBAND ? LINK_INFINIBAND : LINK_ROCE,
                        c->arena);
                check(c, &at, false);
        }
}

static void report_member(CheckContext *c, const Attachment *at, const char *member, const char *fault) {
        const Link *link = host_link(c->host, member);
        Finding finding = {
                .severity = SEVERITY_WARNING,
                .summary = TEXT(c, "in %s, %s %s", at->trunk, member, fault),
                .evidence = at->port->state == PORT_ACTIVE
                                    ? TEXT(c, "%s/%u still looks active, without that member's bandwidth",
                                           at->device->name, at->port->number)
                                    : TEXT(c, "%s/%u is not active", at->device->name, at->port->number),
        };

        if (!link)
                finding.fix = "see whether its card is there, and its driver loaded";
        else if (!streq(link->master, at->trunk)) {
                finding.remedy = REMEDY_APPLY;
                finding.command = APPLY_COMMAND;
        } else if (!link->up)
                finding.command = TEXT(c, "ip link set dev %s up", quoted(c, member));
        else if (!link->carrier)
                finding.fix = "check its cable, its transceiver and the switch's port";
        else
                finding.fix = "put the switch's ports for all members in one LACP group";
        found(c, finding);
}

static void examine_members(CheckContext *c, const Attachment *at, bool configured) {
        if (at->port)
                FOREACH(member, at->members.items, at->members.n) {
                        const char *fault = attachment_member_fault(at, c->host, *member);

                        if (fault)
                                report_member(c, at, *member, fault);
                }
}

DEFINE_CHECK("bond.degraded", 140, 0) {
        if (have_devices(c))
                for_each_bond(c, examine_members);
}

static void examine_soft_members(CheckContext *c, const Attachment *at) {
        Strings names = {}, commands = {};
        bool on_bond = false;

        FOREACH(device, c->host->devices, c->host->n_devices) {
                if (!streq(device->soft, "rxe") || device->n_ports == 0)
                        continue;

                on_bond = on_bond || streq(device->ports[0].netdev, at->trunk);
                if (strings_contain(&at->members, device->ports[0].netdev)) {
                        strings_add(c->arena, &names, device->name);
                        strings_addf(c->arena, &commands, "rdma link delete %s", quoted(c, device->name));
                }
        }
        if (names.n == 0 || on_bond)
                return;

        FOUND(c, .severity = SEVERITY_WARNING, .summary = TEXT(c, "%s is not one RDMA device", at->trunk),
              .evidence = TEXT(c, "Soft-RoCE is on its members (%s), and not on the bond",
                               strings_join(c->arena, &names, ", ")),
              .command = TEXT(c, "%s && rdma link add %s type rxe netdev %s",
                              strings_join(c->arena, &commands, " && "),
                              quoted(c, TEXT(c, "rxe_%s", at->trunk)), quoted(c, at->trunk)));
}

/* One device over members of one driver is a working LAG, even with VFs, as in switchdev mode. */
static bool members_share_driver(const CheckContext *c, const Attachment *at) {
        Strings names = {};

        FOREACH(member, at->members.items, at->members.n) {
                const Link *link = host_link(c->host, *member);
                const PciFunction *function = link ? host_function(c->host, link->pci) : NULL;

                if (function && function->driver)
                        strings_add(c->arena, &names, function->driver);
        }
        return names.n <= 1;
}

static void examine_lag(CheckContext *c, const Attachment *at, bool configured) {
        const char *obstacle = lag_find_obstacle(at, c->host, c->arena);
        size_t n = lag_count_devices(at, c->host);

        if (at->network->link != LINK_ROCE)
                return;

        examine_soft_members(c, at);
        if ((at->device && at->device->soft) || (n == 0 && !obstacle) ||
            (n == 1 && members_share_driver(c, at)))
                return;

        FOUND(c, /* If the node has other RDMA devices, a bond without one is likely meant for TCP. */
              .severity = n == 0 && !configured && c->host->n_devices > 0 ? SEVERITY_INFO : SEVERITY_WARNING,
              .summary = TEXT(c, "%s works for TCP, but is not one RDMA device", at->trunk),
              .evidence =
                      obstacle
                              ?: TEXT(c,
                                      "its members have %zu devices; the firmware may lack LAG, or they differ in eswitch mode or enable_roce",
                                      n),
              .fix = "bond all the ports of one card that has RoCE LAG, in 802.3ad, active-backup or balance-xor mode, with no VFs; or use the ports as separate rails");
}

DEFINE_CHECK("bond.no-lag", 150, 0) {
        for_each_bond(c, examine_lag);
}
