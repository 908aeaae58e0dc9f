/* SPDX-License-Identifier: MIT */

/* A port's link, and on InfiniBand its place in the fabric. */

#include "rdmactl/doctor/checks/check.h"

#define PKEY_FULL_MEMBER 0x8000U
#define FLAPS_TOLERATED 4U /* setting a port up takes its link down a few times */
#define SECONDS_PER_DAY 86400

/* The lowest of the lane's links that is down or has no carrier. */
static const Link *find_dead_link(const Case *c, const Attachment *at) {
        const char *const names[] = { at->trunk, at->base, at->netdev };

        FOREACH(name, names, ELEMENTSOF(names)) {
                const Link *link = host_link(c->host, *name);

                if (link && (!link->up || !link->carrier))
                        return link;
        }
        return NULL;
}

static void report_down(Case *c, const Lane *lane, const Link *link) {
        const Port *port = lane->at.port;
        Finding finding = {
                .severity = lane->stake,
                .summary = TEXT(c, "%s is down", lane->name),
                .fix = "check the cable, the transceiver and the switch's port",
        };

        if (link && !link->up) {
                finding.evidence = TEXT(c, "%s is administratively down", link->name);
                finding.fix = NULL;
                finding.command = TEXT(c, "ip link set dev %s up", quoted(c, link->name));
        } else if (link)
                finding.evidence = TEXT(c, "%s has no carrier", link->name);
        else
                finding.evidence = TEXT(c, "its state is %s, and its physical state %s",
                                        word_of(&port_state_words, (int) port->state),
                                        port->physical_state ?: "unknown");

        if (!link && port->layer == LAYER_INFINIBAND && streq(port->physical_state, "Disabled")) {
                finding.fix = NULL;
                finding.command = TEXT(c, "ibportstate -C %s -P %u -D 0 %u enable",
                                       quoted(c, lane->at.device->name), port->number, port->number);
        }
        found(c, finding);
}

static void examine_state(Case *c, const Lane *lane) {
        const Port *port = lane->at.port;
        bool infiniband = lane->at.network->link == LINK_INFINIBAND;
        /* InfiniBand works without IPoIB, whose carrier follows the fabric. */
        bool links_count = !infiniband ||
                           (lane_is_active(lane) && address_is_set(&lane->at.address.address));
        const Link *link = links_count ? find_dead_link(c, &lane->at) : NULL;

        if (link || (port && (port->state == PORT_DOWN || (!infiniband && port->state == PORT_INIT))))
                report_down(c, lane, link);
        else if (port && port->state == PORT_UNKNOWN)
                skip(c, "the state of %s cannot be read", lane->name);
}

/* The counters have no times, so only a rate of more than one a day is taken to be going on. */
static void examine_flaps(Case *c, const Flaps *flaps) {
        int64_t uptime = MAX(c->evidence->uptime, 0);

        if (flaps->count > FLAPS_TOLERATED)
                found(c,
                      (Finding){
                              .severity = flaps->count > uptime / SECONDS_PER_DAY ? SEVERITY_WARNING
                                                                                  : SEVERITY_INFO,
                              .summary = TEXT(c, "the link of %s/%u flaps", flaps->device, flaps->port),
                              .evidence = TEXT(
                                      c, "it has gone down %u times in the %" PRIi64 " hours since the boot",
                                      flaps->count, uptime / 3600 + 1),
                              .fix = "reseat or replace the cable and the transceivers; `journalctl -k` has the times",
                      });
}

void check_port_down(Case *c) {
        if (c->lanes.n == 0 && !have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n)
                examine_state(c, lane);
        FOREACH(flaps, c->evidence->flaps, c->evidence->n_flaps)
                examine_flaps(c, flaps);
}

static const char *command_to_remake(Case *c, const Attachment *at) {
        const char *name = quoted(c, at->device->name);

        /* rdmad adds the device that its file asks for. */
        if (at->network->soft)
                return TEXT(c, "rdma link delete %s", name);
        return TEXT(c, "rdma link delete %s && rdma link add %s type %s netdev %s", name, name,
                    quoted(c, at->device->soft), quoted(c, at->port->netdev));
}

void check_port_management(Case *c) {
        if (!have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                const Attachment *at = &lane->at;

                if (!lane_is_active(lane) || !port_management_has_failed(at->port))
                        continue;

                bool soft = at->device->soft && at->port->netdev;
                found(c,
                      (Finding){
                              .severity = lane->stake,
                              .summary = TEXT(c, "rdma_cm cannot connect over %s", lane->name),
                              .evidence =
                                      "the port is active, but its management queue pair is in the error state",
                              .fix = soft ? "stop what uses the device, and make it anew"
                                          : "reload the card's driver",
                              .command = soft ? command_to_remake(c, at) : NULL,
                      });
        }
}

void check_port_no_sm(Case *c) {
        if (!have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                const Port *port = lane->at.port;

                if (port && port->layer == LAYER_INFINIBAND &&
                    (port->state == PORT_INIT || port->state == PORT_ARMED))
                        found(c,
                              (Finding){
                                      .severity = lane->stake,
                                      .summary = TEXT(c, "no subnet manager has set up %s", lane->name),
                                      .evidence = TEXT(c,
                                                       "the link is up, but the port stays in the state %s",
                                                       word_of(&port_state_words, (int) port->state)),
                                      .fix = "turn on the switch's subnet manager, or run one on one node of the fabric",
                                      .command = "systemctl enable --now opensm",
                              });
        }
}

static void describe_layer_change(Case *c, const Lane *lane, LinkType wanted, Finding *finding) {
        const Device *device = lane->at.device;
        const Function *function = device->soft ? NULL : host_function(c->host, device->pci);
        const char *dot = function ? strrchr(function->pci, '.') : NULL;
        /* An mlx5 card has a function for each port, and an mlx4 card one for both. */
        unsigned long number = dot && device->n_ports == 1 ? strtoul(dot + 1, NULL, 10) + 1
                                                           : lane->at.port->number;
        const char *knob = TEXT(c, "LINK_TYPE_P%lu", number);
        bool known = function && function_knob(function, knob);
        bool possible = function && !function->physical && startswith(function->driver ?: "", "mlx") &&
                        (!function->knobs_read || function->knobs_error);

        if (!known && !possible) {
                finding->remedy = REMEDY_UNFIT;
                finding->fix = TEXT(c, "%s cannot change its link layer; use another card", device->name);
                return;
        }

        finding->remedy = REMEDY_REBOOT;
        finding->fix = TEXT(c, "%scable it to such a switch, change the port, and reboot",
                            known ? "" : "if the card is a VPI model, ");
        finding->command = TEXT(c, "mstconfig -d %s -y set %s=%s", quoted(c, function->pci), knob,
                                wanted == LINK_INFINIBAND ? "IB" : "ETH");
}

static void report_layer(Case *c, const Lane *lane, LinkType wanted, const char *who, const char *profile) {
        const Port *port = lane->at.port;
        const char *has = port->layer == LAYER_INFINIBAND        ? "InfiniBand"
                          : lane->at.network->link == LINK_IWARP ? "iWARP"
                                                                 : "Ethernet";
        Finding finding = {
                .severity = profile ? SEVERITY_ERROR : lane->stake,
                .summary = TEXT(c, "%s is %s, and %s needs %s", lane->name, has, who,
                                wanted == LINK_INFINIBAND ? "InfiniBand"
                                : wanted == LINK_ROCE     ? "RoCE"
                                                          : "iWARP"),
                .evidence = TEXT(c, "/sys/class/infiniband/%s/ports/%u/link_layer says %s",
                                 lane->at.device->name, port->number,
                                 port->layer == LAYER_INFINIBAND ? "InfiniBand" : "Ethernet"),
                .profile = profile,
        };

        describe_layer_change(c, lane, wanted, &finding);
        found(c, finding);
}

static void examine_profile_layer(Case *c, const Profile *profile) {
        const Lane *best = NULL;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                if (profile_fits_lane(profile, lane))
                        return;
                if (lane->at.port && lane->at.port->layer != LAYER_UNKNOWN &&
                    (!best || lane->stake > best->stake))
                        best = lane;
        }
        if (best)
                report_layer(c, best, profile->link, profile->title, profile->name);
}

void check_port_link_layer(Case *c) {
        if (!have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                const NetworkSpec *network = lane->at.network;
                const Port *port = lane->at.port;

                if (port && port->layer == LAYER_UNKNOWN)
                        skip(c, "the link layer of %s cannot be read", lane->name);
                else if (port && (port->layer == LAYER_INFINIBAND) != (network->link == LINK_INFINIBAND))
                        report_layer(c, lane, network->link, TEXT(c, "network %s", network->name), NULL);
        }
        FOREACH(profile, c->profiles.items, c->profiles.n)
                examine_profile_layer(c, profile);
}

static const char *pkey_table_text(Case *c, const Port *port) {
        Strings entries = {};

        FOREACH(pkey, port->pkeys, port->n_pkeys)
                strings_add(c->arena, &entries, TEXT(c, "0x%04x at index %u", pkey->pkey, pkey->index));
        return TEXT(c, "its table has %s", strings_join(c->arena, &entries, ", "));
}

/* Where no partition is named, the one that the port is a full member of. */
static const Pkey *wanted_pkey(const Lane *lane) {
        const Port *port = lane->at.port;

        if (lane->at.network->pkey || (lane->at.pkey && (lane->at.pkey->pkey & PKEY_FULL_MEMBER)))
                return lane->at.pkey;

        FOREACH(pkey, port->pkeys, port->n_pkeys)
                if (pkey->pkey & PKEY_FULL_MEMBER)
                        return pkey;
        return port->pkeys;
}

static void examine_partition(Case *c, const Lane *lane) {
        const Profile *profile = find_profile_needing(c, NEED_FIRST_PKEY);
        const Pkey *pkey = wanted_pkey(lane), *first = lane->at.port->pkeys;
        Finding finding = {
                .severity = lane->stake,
                .evidence = pkey_table_text(c, lane->at.port),
                .fix = "give the port's GUID full membership in the subnet manager's partitions.conf",
        };

        if (!pkey)
                finding.summary = TEXT(c, "%s is not in partition 0x%04x", lane->name,
                                       lane->at.network->pkey);
        else if (!(pkey->pkey & PKEY_FULL_MEMBER)) {
                finding.severity = SEVERITY_WARNING;
                finding.summary = TEXT(
                        c, "%s is a limited member of partition 0x%04x, and reaches only full ones",
                        lane->name, pkey->pkey | PKEY_FULL_MEMBER);
        } else if (pkey->index != 0) {
                bool first_works = first->index == 0 && (first->pkey & PKEY_FULL_MEMBER);

                finding.severity = first_works && !profile ? SEVERITY_INFO : SEVERITY_WARNING;
                finding.summary = TEXT(c,
                                       "partition 0x%04x is not at index 0 of %s, which most programs use",
                                       pkey->pkey, lane->name);
                finding.fix = TEXT(
                        c,
                        "mark it indx0 in partitions.conf, or name it: NCCL_IB_PKEY=%u, UCX_IB_PKEY=0x%04x",
                        pkey->index, pkey->pkey);
                finding.profile = profile ? profile->name : NULL;
        } else
                return;

        found(c, finding);
}

void check_port_pkey(Case *c) {
        if (!have_devices(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n) {
                if (!lane_is_used(lane) || lane->at.port->layer != LAYER_INFINIBAND)
                        continue;
                if (lane->at.port->n_pkeys > 0)
                        examine_partition(c, lane);
                else
                        skip(c, "the partition table of %s cannot be read", lane->name);
        }
}
