/* SPDX-License-Identifier: MIT */

/* RoCE asks the kernel's routing tables for each peer, with the port's address and netdev fixed. */

#include <linux/rtnetlink.h>

#include "rdmactl/doctor/checks/check.h"

#define SPARE_TABLE_FIRST 100U

static bool lane_has_address(const Case *c, const Lane *lane) {
        const Link *link = host_link(c->host, lane->at.netdev);

        return lane->at.port && link && link->up && link_address(link, &lane->at.address.address);
}

static bool is_in_vrf(const Case *c, const Lane *lane) {
        const Link *master = host_link(c->host, host_link(c->host, lane->at.netdev)->master);

        return master && streq(master->kind, "vrf");
}

static bool table_reaches(const Case *c, uint32_t table, const Lane *lane, const Address *to) {
        FOREACH(route, c->host->routes, c->host->n_routes)
                if (route->table == table && streq(route->netdev, lane->at.netdev) &&
                    prefix_contains(&route->destination, to))
                        return true;
        return false;
}

static bool own_table_reaches(const Case *c, const Lane *lane, const Address *to) {
        FOREACH(rule, c->host->rules, c->host->n_rules)
                if (rule->table != RT_TABLE_MAIN &&
                    prefix_contains(&rule->source, &lane->at.address.address) &&
                    table_reaches(c, rule->table, lane, to))
                        return true;
        return false;
}

static bool lane_reaches(const Case *c, const Lane *lane, const Address *to) {
        return prefix_contains(&lane->at.address, to) || own_table_reaches(c, lane, to) ||
               table_reaches(c, RT_TABLE_MAIN, lane, to) || is_in_vrf(c, lane);
}

static const Lane *find_subnet_mate(const Case *c, const Lane *lane) {
        FOREACH(other, c->lanes.items, c->lanes.n)
                if (lane_has_address(c, other) && !streq(other->at.netdev, lane->at.netdev) &&
                    prefix_overlaps(&other->at.address, &lane->at.address))
                        return other;
        return NULL;
}

/* The kernel takes the larger of the link's value and that for all links. */
static bool answers_for_others(const Case *c, const Lane *lane) {
        const Link *link = host_link(c->host, lane->at.netdev);
        int64_t ignore = MAX(link->arp_ignore, evidence_number(c->evidence, "net.ipv4.conf.all.arp_ignore"));
        int64_t announce = MAX(link->arp_announce,
                               evidence_number(c->evidence, "net.ipv4.conf.all.arp_announce"));

        return address_is_ipv4(&lane->at.address.address) && (ignore == 0 || announce == 0);
}

static bool table_is_taken(const Case *c, uint32_t table) {
        FOREACH(route, c->host->routes, c->host->n_routes)
                if (route->table == table)
                        return true;
        return table >= RT_TABLE_COMPAT && table <= RT_TABLE_LOCAL;
}

static const char *source_routing_command(Case *c, const Lane *lane, uint32_t table) {
        const Address *address = &lane->at.address.address;
        Prefix subnet = prefix_masked(address, lane->at.address.length);
        const char *ip = address_is_ipv4(address) ? "ip" : "ip -6";

        return TEXT(c, "%s route replace %s dev %s table %u && %s rule add from %s table %u", ip,
                    PREFIX_TEXT(&subnet), quoted(c, lane->at.netdev), table, ip, ADDRESS_TEXT(address),
                    table);
}

static const char *arp_command(Case *c, const Lane *lane) {
        const char *directory = TEXT(c, "net/ipv4/conf/%s", lane->at.netdev);

        return TEXT(c, "sysctl -w %s %s", quoted(c, TEXT(c, "%s/arp_ignore=1", directory)),
                    quoted(c, TEXT(c, "%s/arp_announce=2", directory)));
}

static void examine_shared_subnet(Case *c, const Lane *lane, const Lane *mate, uint32_t table) {
        Prefix subnet = prefix_masked(&lane->at.address.address, lane->at.address.length);
        bool applies = lane_is_managed(lane) && mate->configured;
        Strings lacks = {}, commands = {};

        if (!own_table_reaches(c, lane, &lane->at.address.address)) {
                strings_add(c->arena, &lacks, "no rule sends its address's traffic out of it");
                strings_add(c->arena, &commands, source_routing_command(c, lane, table));
        }
        if (answers_for_others(c, lane)) {
                strings_add(c->arena, &lacks, "its ARP speaks for the other's address too");
                strings_add(c->arena, &commands, arp_command(c, lane));
        }

        if (lacks.n > 0)
                found(c,
                      (Finding){
                              .severity = SEVERITY_WARNING,
                              .summary = TEXT(c, "%s shares %s with %s, and nothing keeps them apart",
                                              lane->at.netdev, PREFIX_TEXT(&subnet), mate->at.netdev),
                              .evidence = strings_join(c->arena, &lacks, ", and "),
                              .remedy = applies ? REMEDY_APPLY : REMEDY_COMMAND,
                              .command = applies ? APPLY_COMMAND : strings_join(c->arena, &commands, " && "),
                      });
}

void check_route_same_subnet(Case *c) {
        uint32_t table = SPARE_TABLE_FIRST;

        if (!have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                const Lane *mate = lane_has_address(c, lane) && !is_in_vrf(c, lane)
                                           ? find_subnet_mate(c, lane)
                                           : NULL;

                if (!mate)
                        continue;
                while (table_is_taken(c, table))
                        table++;
                examine_shared_subnet(c, lane, mate, table++);
        }
}

static const Lane *find_lane(const Case *c, const char *network) {
        FOREACH(lane, c->lanes.items, c->lanes.n)
                if (lane->configured && streq(lane->at.network->name, network))
                        return lane;
        return NULL;
}

static void report_unreachable(Case *c, const Lane *lane, const Peer *peer) {
        const NetworkSpec *network = lane->at.network;
        bool applies = lane_is_managed(lane) && address_is_set(&network->gateway);

        Finding finding = {
                .severity = lane->stake,
                .summary = TEXT(c, "%s has no route to peers on network %s", lane->name, network->name),
                .evidence = TEXT(c, "node %u has %s, and no route through %s covers it", peer->id,
                                 ADDRESS_TEXT(&peer->address), lane->at.netdev),
                .remedy = REMEDY_APPLY,
                .fix = applies ? NULL : "give the network a `gateway`, and let rdmad manage it",
                .command = applies ? APPLY_COMMAND : NULL,
        };
        found(c, finding);
}

static bool peer_is_in_reach(const Case *c, uint32_t id) {
        FOREACH(peer, c->evidence->peers, c->evidence->n_peers) {
                if (peer->id != id)
                        continue;
                if (find_lane(c, peer->network))
                        return true;

                FOREACH(lane, c->lanes.items, c->lanes.n)
                        if (!lane_has_address(c, lane) ? lane->configured
                                                       : lane_reaches(c, lane, &peer->address))
                                return true;
        }
        return false;
}

static void examine_peer(Case *c, const Peer *peer) {
        const Lane *lane = find_lane(c, peer->network);

        if (lane && !lane_has_address(c, lane))
                skip(c, "network %s is not up", peer->network);
        else if (lane && !lane_reaches(c, lane, &peer->address))
                report_unreachable(c, lane, peer);
        else if (!lane && !peer_is_in_reach(c, peer->id))
                found(c,
                      (Finding){
                              .severity = SEVERITY_WARNING,
                              .summary = TEXT(c, "no RDMA port has a route to the nodes on network %s",
                                              peer->network),
                              .evidence = TEXT(c,
                                               "node %u has %s there, and shares no network with this one",
                                               peer->id, ADDRESS_TEXT(&peer->address)),
                              .remedy = REMEDY_APPLY,
                              .fix = "put this node on that network, or add its subnet to the `routes` of one with a `gateway`",
                      });
}

static bool crossing_is_off(const Case *c) {
        FOREACH(process, c->evidence->processes, c->evidence->n_processes) {
                const Variable *variable = process_variable(process, "NCCL_CROSS_NIC");

                if (is_subject(c, process) && variable && streq(variable->value, "0"))
                        return true;
        }
        return false;
}

/* Rails that are kept apart are a sound design, until a job pairs one rail here with another on its peer. */
static void examine_crossing(Case *c, const Lane *from, const Lane *to) {
        const Profile *profile = crossing_is_off(c) ? NULL : find_profile_needing(c, NEED_ROUTED_RAILS);
        Prefix subnet = prefix_masked(&to->at.address.address, to->at.address.length);

        if (!lane_reaches(c, from, &to->at.address.address))
                found(c,
                      (Finding){
                              .severity = profile ? SEVERITY_WARNING : SEVERITY_INFO,
                              .summary = "the rails are in different subnets, with no route between them",
                              .evidence = TEXT(c, "%s has none to %s, so it cannot connect to a peer's %s",
                                               from->name, PREFIX_TEXT(&subnet), to->at.netdev),
                              .remedy = REMEDY_APPLY,
                              .fix = "give each network a `gateway` and `routes`, or keep jobs on one rail (NCCL_CROSS_NIC=0)",
                              .profile = profile ? profile->name : NULL,
                      });
}

void check_route_missing(Case *c) {
        if (!have_devices(c))
                return;

        FOREACH(peer, c->evidence->peers, c->evidence->n_peers)
                examine_peer(c, peer);

        FOREACH(from, c->lanes.items, c->lanes.n)
                FOREACH(to, c->lanes.items, c->lanes.n)
                        if (from->at.port != to->at.port && lane_is_roce(from) && lane_is_roce(to) &&
                            lane_has_address(c, from) && lane_has_address(c, to))
                                examine_crossing(c, from, to);

        if (c->evidence->n_peers == 0)
                skip(c, "the configuration gives no peer's address");
        else if (c->evidence->peers_omitted)
                skip(c, "only the first %zu addresses of peers were looked up", c->evidence->n_peers);
}
