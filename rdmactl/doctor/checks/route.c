/* SPDX-License-Identifier: MIT */

/* RoCE asks the kernel's routing tables for each peer, with the port's address and netdev fixed. */

#include <linux/rtnetlink.h>

#include "rdmactl/doctor/checks/check.h"

#define SPARE_TABLE_FIRST 100U
#define ARP_LINKS_MAX 16U /* a host may have hundreds of VFs */

static bool checked_has_address(const CheckContext *c, const CheckedPort *checked) {
        const Link *link = host_link(c->host, checked->at.netdev);

        return checked->at.port && link && link->up && link_address(link, &checked->at.address.address);
}

static bool is_in_vrf(const CheckContext *c, const CheckedPort *checked) {
        const Link *master = host_link(c->host, host_link(c->host, checked->at.netdev)->master);

        return master && streq(master->kind, "vrf");
}

static bool table_reaches(const CheckContext *c, uint32_t table, const CheckedPort *checked,
                          const Address *to) {
        return FIND(route, c->host->routes, c->host->n_routes,
                    route->table == table && streq(route->netdev, checked->at.netdev) &&
                            prefix_contains(&route->destination, to));
}

static bool own_table_reaches(const CheckContext *c, const CheckedPort *checked, const Address *to) {
        return FIND(rule, c->host->rules, c->host->n_rules,
                    rule->table != RT_TABLE_MAIN &&
                            prefix_contains(&rule->source, &checked->at.address.address) &&
                            table_reaches(c, rule->table, checked, to));
}

static bool checked_reaches(const CheckContext *c, const CheckedPort *checked, const Address *to) {
        return prefix_contains(&checked->at.address, to) || own_table_reaches(c, checked, to) ||
               table_reaches(c, RT_TABLE_MAIN, checked, to) || is_in_vrf(c, checked);
}

static const CheckedPort *find_subnet_mate(const CheckContext *c, const CheckedPort *checked) {
        return FIND(other, c->ports.items, c->ports.n,
                    prefix_overlaps(&other->at.address, &checked->at.address) &&
                            checked_has_address(c, other) && !streq(other->at.netdev, checked->at.netdev));
}

/* The kernel takes the larger of the link's value and that for all links. */
static bool answers_for_others(const CheckContext *c, const CheckedPort *checked) {
        const Link *link = host_link(c->host, checked->at.netdev);
        int64_t ignore = MAX(link->arp_ignore, evidence_number(c->evidence, "net.ipv4.conf.all.arp_ignore"));
        int64_t announce = MAX(link->arp_announce,
                               evidence_number(c->evidence, "net.ipv4.conf.all.arp_announce"));

        return address_is_ipv4(&checked->at.address.address) && (ignore == 0 || announce == 0);
}

static bool table_is_taken(const CheckContext *c, uint32_t table) {
        return (table >= RT_TABLE_COMPAT && table <= RT_TABLE_LOCAL) ||
               FIND(route, c->host->routes, c->host->n_routes, route->table == table);
}

static const char *source_routing_command(CheckContext *c, const CheckedPort *checked, uint32_t table) {
        const Address *address = &checked->at.address.address;
        Prefix subnet = prefix_masked(address, checked->at.address.length);
        const char *ip = address_is_ipv4(address) ? "ip" : "ip -6";

        return TEXT(c, "%s route replace %s dev %s table %u && %s rule add from %s table %u", ip,
                    PREFIX_TEXT(&subnet), quoted(c, checked->at.netdev), table, ip, ADDRESS_TEXT(address),
                    table);
}

static const char *arp_command(CheckContext *c, const CheckedPort *checked) {
        const char *directory = TEXT(c, "net/ipv4/conf/%s", checked->at.netdev);

        return TEXT(c, "sysctl -w %s %s", quoted(c, TEXT(c, "%s/arp_ignore=1", directory)),
                    quoted(c, TEXT(c, "%s/arp_announce=2", directory)));
}

static void examine_shared_subnet(CheckContext *c, const CheckedPort *checked, const CheckedPort *mate,
                                  uint32_t table) {
        Prefix subnet = prefix_masked(&checked->at.address.address, checked->at.address.length);
        bool applies = checked_is_managed(checked) && mate->configured;
        Strings lacks = {}, commands = {};

        if (!own_table_reaches(c, checked, &checked->at.address.address)) {
                strings_add(c->arena, &lacks, "no rule sends its address's traffic out of it");
                strings_add(c->arena, &commands, source_routing_command(c, checked, table));
        }
        if (answers_for_others(c, checked)) {
                strings_add(c->arena, &lacks, "its ARP speaks for the other's address too");
                strings_add(c->arena, &commands, arp_command(c, checked));
        }

        if (lacks.n > 0)
                FOUND(c, .severity = SEVERITY_WARNING,
                      .summary = TEXT(c, "%s shares %s with %s, and nothing keeps them apart",
                                      checked->at.netdev, PREFIX_TEXT(&subnet), mate->at.netdev),
                      .evidence = strings_join(c->arena, &lacks, ", and "),
                      .remedy = applies ? REMEDY_APPLY : REMEDY_COMMAND,
                      .command = applies ? APPLY_COMMAND : strings_join(c->arena, &commands, " && "));
}

DEFINE_CHECK("route.same-subnet", 190, CHECK_NEEDS_DEVICES) {
        uint32_t table = SPARE_TABLE_FIRST;

        FOREACH(checked, c->ports.items, c->ports.n) {
                const CheckedPort *mate = checked_has_address(c, checked) && !is_in_vrf(c, checked)
                                                  ? find_subnet_mate(c, checked)
                                                  : NULL;

                if (!mate)
                        continue;
                while (table_is_taken(c, table))
                        table++;
                examine_shared_subnet(c, checked, mate, table++);
        }
}

/* Whether the rails share a switch cannot be seen from here. Two in one subnet are left to
 * route.same-subnet. */
DEFINE_CHECK("route.arp", 195, CHECK_NEEDS_DEVICES) {
        Strings rails = {}, names = {}, commands = {};
        bool applies = true;

        FOREACH(checked, c->ports.items, c->ports.n) {
                if (!checked_has_address(c, checked) || !address_is_ipv4(&checked->at.address.address) ||
                    is_in_vrf(c, checked))
                        continue;

                strings_add(c->arena, &rails, checked->at.netdev);
                if (names.n < ARP_LINKS_MAX && answers_for_others(c, checked) &&
                    !find_subnet_mate(c, checked)) {
                        strings_add(c->arena, &names, checked->at.netdev);
                        strings_add(c->arena, &commands, arp_command(c, checked));
                        applies = applies && checked_is_managed(checked);
                }
        }

        if (rails.n > 1 && names.n > 0)
                FOUND(c, .severity = applies ? SEVERITY_WARNING : SEVERITY_INFO,
                      .summary = "the rails answer ARP for each other's addresses",
                      .evidence = TEXT(
                              c,
                              "arp_ignore or arp_announce is 0 on %s; where rails share a switch, a peer may learn the wrong MAC, so that ping works and RDMA times out",
                              strings_join(c->arena, &names, ", ")),
                      .remedy = applies ? REMEDY_APPLY : REMEDY_COMMAND,
                      .command = applies ? APPLY_COMMAND : strings_join(c->arena, &commands, " && "));
}

static const CheckedPort *find_checked(const CheckContext *c, const char *network) {
        return FIND(checked, c->ports.items, c->ports.n,
                    checked->configured && streq(checked->at.network->name, network));
}

static void report_unreachable(CheckContext *c, const CheckedPort *checked, const Peer *peer) {
        const NetworkSpec *network = checked->at.network;
        bool applies = checked_is_managed(checked) && address_is_set(&network->gateway);

        FOUND(c, .severity = checked->severity,
              .summary = TEXT(c, "%s has no route to peers on network %s", checked->name, network->name),
              .evidence = TEXT(c, "node %u has %s, and no route through %s covers it", peer->id,
                               ADDRESS_TEXT(&peer->address), checked->at.netdev),
              .remedy = REMEDY_APPLY,
              .fix = applies ? NULL : "give the network a `gateway`, and let rdmad manage it",
              .command = applies ? APPLY_COMMAND : NULL);
}

static bool peer_is_in_reach(const CheckContext *c, uint32_t id) {
        FOREACH(peer, c->evidence->peers, c->evidence->n_peers)
                if (peer->id == id &&
                    (find_checked(c, peer->network) ||
                     FIND(checked, c->ports.items, c->ports.n,
                          checked_has_address(c, checked) ? checked_reaches(c, checked, &peer->address)
                                                          : checked->configured)))
                        return true;
        return false;
}

static void examine_peer(CheckContext *c, const Peer *peer) {
        const CheckedPort *checked = find_checked(c, peer->network);

        if (checked && !checked_has_address(c, checked))
                skip(c, "network %s is not up", peer->network);
        else if (checked && !checked_reaches(c, checked, &peer->address))
                report_unreachable(c, checked, peer);
        else if (!checked && !peer_is_in_reach(c, peer->id))
                FOUND(c, .severity = SEVERITY_WARNING,
                      .summary = TEXT(c, "no RDMA port has a route to the nodes on network %s",
                                      peer->network),
                      .evidence = TEXT(c, "node %u has %s there, and shares no network with this one",
                                       peer->id, ADDRESS_TEXT(&peer->address)),
                      .remedy = REMEDY_APPLY,
                      .fix = "put this node on that network, or add its subnet to the `routes` of one with a `gateway`");
}

static bool crossing_is_off(const CheckContext *c) {
        FOREACH(process, c->evidence->processes, c->evidence->n_processes) {
                const Variable *variable = process_variable(process, "NCCL_CROSS_NIC");

                if (is_subject(c, process) && variable && streq(variable->value, "0"))
                        return true;
        }
        return false;
}

/* Isolated rails are a sound design, until a job pairs one rail here with another on its peer. */
static bool report_crossing(CheckContext *c, const CheckedPort *from) {
        const CheckedPort *to = FIND(other, c->ports.items, c->ports.n,
                                     other->at.port != from->at.port && checked_is_roce(other) &&
                                             !checked_reaches(c, from, &other->at.address.address) &&
                                             checked_has_address(c, other));
        if (!to)
                return false;

        const Profile *profile = crossing_is_off(c) ? NULL : find_profile_needing(c, NEED_ROUTED_RAILS);
        Prefix subnet = prefix_masked(&to->at.address.address, to->at.address.length);

        FOUND(c, .severity = profile ? SEVERITY_WARNING : SEVERITY_INFO,
              .summary = "the rails are in different subnets, with no route between them",
              .evidence = TEXT(c, "%s has none to %s, so it cannot connect to a peer's %s", from->name,
                               PREFIX_TEXT(&subnet), to->at.netdev),
              .remedy = REMEDY_APPLY,
              .fix = "give each network a `gateway` and `routes`, or keep jobs on one rail (NCCL_CROSS_NIC=0)",
              .profile = profile ? profile->name : NULL);
        return true;
}

DEFINE_CHECK("route.missing", 200, CHECK_NEEDS_DEVICES) {
        FOREACH(peer, c->evidence->peers, c->evidence->n_peers)
                examine_peer(c, peer);

        FOREACH(from, c->ports.items, c->ports.n)
                if (checked_is_roce(from) && checked_has_address(c, from) && report_crossing(c, from))
                        break;

        if (c->evidence->n_peers == 0)
                skip(c, "the configuration gives no peer's address");
        else if (c->evidence->peers_omitted)
                skip(c, "only the first %zu addresses of peers were looked up", c->evidence->n_peers);
}
