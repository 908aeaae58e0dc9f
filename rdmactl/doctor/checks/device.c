/* SPDX-License-Identifier: MIT */

/* Whether there is a device, and whether a process can reach and use it. */

#include "rdmactl/doctor/checks/check.h"

#define VENDOR_MELLANOX 0x15b3

/* The RDMA module that goes with a network driver. */
static const Knob rdma_modules[] = {
        { "mlx5_core", "mlx5_ib" }, { "mlx4_core", "mlx4_ib" }, { "ice", "irdma" }, { "i40e", "irdma" },
        { "bnxt_en", "bnxt_re" },   { "cxgb4", "iw_cxgb4" },    { "qede", "qedr" },
};

static bool hidden_by_namespace(const Case *c) {
        return c->host->n_devices == 0 && c->evidence->shared_netns == ANSWER_NO &&
               c->evidence->first_netns == ANSWER_NO;
}

static bool roce_is_off_in_firmware(const Function *function) {
        const FirmwareKnob *knob = function_knob(function, "ROCE_CONTROL");

        return knob && startswith(knob->current ?: knob->next, "ROCE_DISABLE");
}

static bool explain_function(Case *c, const Function *function, Finding *finding) {
        const char *module = knob_value(rdma_modules, ELEMENTSOF(rdma_modules), function->driver);
        const char *pci = quoted(c, function->pci);

        if (!module)
                return false;

        if (!strings_contain(&c->host->modules, module)) {
                finding->evidence = TEXT(c, "%s drives %s, but its RDMA module, %s, is not loaded",
                                         function->driver, function->pci, module);
                finding->command = TEXT(c, "modprobe %s", module);
                return true;
        }
        if (roce_is_off_in_firmware(function)) {
                finding->evidence = TEXT(c, "RoCE is off in the firmware of %s", function->pci);
                finding->remedy = REMEDY_REBOOT;
                finding->fix = "turn it on, then reboot";
                finding->command = TEXT(c, "mstconfig -d %s -y set ROCE_CONTROL=ROCE_ENABLE", pci);
                return true;
        }

        FOREACH(parameter, function->parameters, function->n_parameters)
                if ((streq(parameter->name, "enable_roce") || streq(parameter->name, "enable_rdma")) &&
                    streq(parameter->value, "false")) {
                        bool at_once = parameter->mode == DEVLINK_RUNTIME;

                        finding->evidence = TEXT(c, "%s is false on %s", parameter->name, function->pci);
                        finding->command = TEXT(
                                c, "devlink dev param set pci/%s name %s value true cmode %s%s", pci,
                                parameter->name, at_once ? "runtime" : "driverinit",
                                at_once ? "" : TEXT(c, " && devlink dev reload pci/%s", pci));
                        return true;
                }

        finding->evidence = TEXT(c, "%s is loaded, but has registered no device for %s", module,
                                 function->pci);
        finding->fix = "turn RDMA on in the card's firmware, if it has it; the kernel's log may say more";
        return true;
}

static bool explain_driverless(Case *c, Finding *finding) {
        FOREACH(nic, c->evidence->pci, c->evidence->n_pci)
                if (nic->kind == PCI_NIC && nic->vendor == VENDOR_MELLANOX && !nic->driver) {
                        finding->evidence = TEXT(c, "the NIC at %s has no driver", nic->pci);
                        finding->command = nic->model <= 0x1010 ? "modprobe mlx4_ib" : "modprobe mlx5_ib";
                        return true;
                }
        return false;
}

static const Link *best_ethernet(const Host *host) {
        const Link *best = NULL;
        int best_score = 0;

        FOREACH(link, host->links, host->n_links) {
                int score = 1 + link->carrier + (link->n_addresses > 0);

                if (link->layer == LAYER_ETHERNET && (!link->kind || streq(link->kind, "bond")) &&
                    !link->master && score > best_score) {
                        best = link;
                        best_score = score;
                }
        }
        return best;
}

static void report_no_device(Case *c) {
        Finding finding = { .severity = SEVERITY_ERROR, .summary = "this node has no RDMA device" };
        const Link *link = best_ethernet(c->host);
        bool explained = explain_driverless(c, &finding);

        FOREACH(function, c->host->functions, c->host->n_functions)
                explained = explained || explain_function(c, function, &finding);

        if (!explained)
                finding.evidence = c->host->why_no_devices ?: "no driver has registered one";
        if (!explained && strstr(finding.evidence, "ib_core is not loaded")) {
                finding.fix =
                        "load it; if there is no such module, boot a kernel that has CONFIG_INFINIBAND";
                finding.command = "modprobe ib_core";
        } else if (!explained && strstr(finding.evidence, "no RDMA support")) {
                finding.remedy = REMEDY_REBOOT;
                finding.fix = "boot a kernel that has CONFIG_INFINIBAND, with its modules installed";
        } else if (!explained && link) {
                finding.fix = "there is no RDMA NIC; Soft-RoCE can stand in for one";
                finding.command = TEXT(c, "rdma link add rxe0 type rxe netdev %s", quoted(c, link->name));
        } else if (!explained) {
                finding.remedy = REMEDY_UNFIT;
                finding.fix = "fit an RDMA NIC";
        }
        found(c, finding);
}

static void report_network_without_device(Case *c, const Lane *lane) {
        const Attachment *at = &lane->at;
        const Link *trunk = host_link(c->host, at->trunk);
        const Function *function = trunk ? host_function(c->host, trunk->pci) : NULL;
        Finding finding = {
                .severity = lane->stake,
                .summary = TEXT(c, "network %s has no RDMA device", lane->name),
                .evidence = attachment_judge(at, c->host, c->arena).reason ?: "no port serves it",
        };

        if (at->network->manage != MANAGE_NOTHING && !at->why_no_port &&
            (at->network->soft || (at->bond && !trunk))) {
                finding.remedy = REMEDY_APPLY;
                finding.command = APPLY_COMMAND;
        } else if (!function || !explain_function(c, function, &finding))
                finding.fix = "give it a `port` that `rdmactl devices` lists, or soft = \"rxe\"";
        found(c, finding);
}

void check_device_none(Case *c) {
        if (hidden_by_namespace(c)) {
                skip(c, "this network namespace cannot see the node's devices");
                return;
        }

        FOREACH(lane, c->lanes.items, c->lanes.n)
                if (!lane->at.port && (c->host->n_devices > 0 || lane->at.network->soft))
                        report_network_without_device(c, lane);

        if (c->host->n_devices == 0 && !diagnosis_find(c->diagnosis, c->id))
                report_no_device(c);
}

#define ALLOW_DEVICES "DeviceAllow=char-infiniband_verbs rw\\nDeviceAllow=/dev/infiniband/rdma_cm rw"
#define CONTAINER_FIX "start its container with --device /dev/infiniband, or through an RDMA device plugin"

static void describe_barrier(Case *c, const Process *process, Barrier barrier, const char *paths,
                             Finding *finding) {
        switch (barrier) {
        case BARRIER_ABSENT:
                finding->evidence = TEXT(c, "its /dev lacks %s", paths);
                finding->fix = "in a service, set PrivateDevices=no; else " CONTAINER_FIX
                               "; on the host itself, udevadm trigger makes the nodes";
                return;
        case BARRIER_MODE:
                finding->evidence = TEXT(c, "user %" PRIi64 " may not read and write %s", process->uid,
                                         paths);
                finding->command = TEXT(c, "chmod 0666 %s", paths);
                return;
        case BARRIER_CGROUP:
                finding->evidence = TEXT(c, "its cgroup does not allow %s", paths);
                finding->fix = "in a service, add DeviceAllow=char-infiniband_verbs; else " CONTAINER_FIX;
                return;
        case BARRIER_PRIVATE_DEVICES:
                finding->evidence = TEXT(c, "PrivateDevices=yes keeps it from %s", paths);
                finding->command = drop_in_command(c, process->unit ?: "", "rdma-devices",
                                                   "BindPaths=/dev/infiniband\\n" ALLOW_DEVICES);
                return;
        case BARRIER_DEVICE_POLICY:
                finding->evidence = TEXT(c, "its DevicePolicy= and DeviceAllow= leave out %s", paths);
                finding->command = drop_in_command(c, process->unit ?: "", "rdma-devices", ALLOW_DEVICES);
                return;
        }
}

/* A job is often given only some of a node's devices. */
static Severity weigh_denials(const Case *c, const Process *process) {
        size_t n = 0;

        FOREACH(denial, process->denials, process->n_denials)
                n += !endswith(denial->path, "rdma_cm");
        return n >= c->evidence->n_nodes ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void report_denials(Case *c, const Process *process) {
        Barrier barrier = process->denials[0].barrier;
        Finding finding = { .severity = weigh_denials(c, process) };
        Strings paths = {};

        FOREACH(denial, process->denials, process->n_denials)
                if (denial->barrier == barrier)
                        strings_add(c->arena, &paths, quoted(c, denial->path));

        finding.summary = TEXT(c, "%s cannot open %s", process_title(c, process),
                               finding.severity == SEVERITY_ERROR ? "any RDMA device" : "some RDMA devices");
        describe_barrier(c, process, barrier, strings_join(c->arena, &paths, " "), &finding);
        found(c, finding);
}

void check_device_access(Case *c) {
        if (!have_devices(c) || !have_evidence(c))
                return;

        FOREACH(process, c->evidence->processes, c->evidence->n_processes) {
                if (!is_subject(c, process))
                        continue;
                if (process->n_denials > 0)
                        report_denials(c, process);
                else if (process->why_access_unknown)
                        skip(c, "%s: %s", process_title(c, process), process->why_access_unknown);
        }
}

static bool has_gid_for(const Case *c, const Process *process) {
        FOREACH(lane, c->lanes.items, c->lanes.n) {
                if (lane->at.port && !lane_is_roce(lane))
                        return true;

                FOREACH(gid, lane->at.port ? lane->at.port->gids : NULL, lane->at.port->n_gids)
                        if (!address_is_link_local(&gid->gid) &&
                            strings_contain(&process->addresses, ADDRESS_TEXT(&gid->gid)))
                                return true;
        }
        return false;
}

static bool any_lane_has_gid(const Case *c) {
        FOREACH(lane, c->lanes.items, c->lanes.n)
                if (lane->at.gid)
                        return true;
        return false;
}

#define EXCLUSIVE_EVIDENCE "ib_core's netns_mode is exclusive, so a device shows in one namespace only"
#define EXCLUSIVE_FIX \
        "on the host, move a device in with `rdma dev set DEVICE netns NAME`, or share them all"
#define EXCLUSIVE_COMMAND "echo 'options ib_core netns_mode=1' >/etc/modprobe.d/rdma-netns.conf"
#define FOREIGN_FIX \
        "use the host's network, or give the namespace a macvlan or a VF of the port, with an address"

static void report_hidden(Case *c, const char *who) {
        found(c, (Finding){
                         .severity = SEVERITY_ERROR,
                         .summary = TEXT(c, "the network namespace of %s hides the RDMA devices", who),
                         .evidence = EXCLUSIVE_EVIDENCE,
                         .remedy = REMEDY_REBOOT,
                         .fix = EXCLUSIVE_FIX " from the next boot",
                         .command = EXCLUSIVE_COMMAND,
                 });
}

static void examine_target_namespace(Case *c, const Process *process) {
        bool exclusive = c->evidence->shared_netns == ANSWER_NO;
        /* Without the right to compare namespaces, its addresses still tell. */
        bool elsewhere = process->other_netns == ANSWER_YES ||
                         (process->other_netns == ANSWER_UNKNOWN && process->addresses.n > 0);

        if (exclusive && process->other_netns == ANSWER_YES && process->sees_devices != ANSWER_YES)
                report_hidden(c, process_title(c, process));
        else if (exclusive && process->other_netns != ANSWER_NO)
                skip(c, "%s may have devices of its own; run doctor in its namespace",
                     process_title(c, process));
        else if (elsewhere && any_lane_has_gid(c) && !has_gid_for(c, process))
                found(c, (Finding){
                                 .severity = SEVERITY_ERROR,
                                 .summary = TEXT(c, "%s is in a network namespace that has no GID",
                                                 process_title(c, process)),
                                 .evidence = TEXT(c, "no RoCE port has a GID for any of its addresses (%s)",
                                                  process->addresses.n > 0
                                                          ? strings_join(c->arena, &process->addresses, ", ")
                                                          : "it has none"),
                                 .fix = FOREIGN_FIX,
                         });
}

static bool address_is_here(const Host *host, const Address *address) {
        FOREACH(link, host->links, host->n_links)
                if (link_address(link, address))
                        return true;
        return false;
}

static void examine_gid_owners(Case *c, const Lane *lane) {
        const Gid *foreign = NULL;

        FOREACH(gid, lane->at.port->gids, lane->at.port->n_gids) {
                if (address_is_link_local(&gid->gid))
                        continue;
                if (address_is_here(c->host, &gid->gid))
                        return;
                foreign = gid;
        }

        if (foreign)
                found(c, (Finding){
                                 .severity = lane->stake,
                                 .summary = TEXT(c, "the GIDs of %s belong to another network namespace",
                                                 lane->name),
                                 .evidence = TEXT(c, "slot %u holds %s, which no link here has",
                                                  foreign->index, ADDRESS_TEXT(&foreign->gid)),
                                 .fix = FOREIGN_FIX,
                         });
}

void check_device_netns(Case *c) {
        if (hidden_by_namespace(c))
                report_hidden(c, "this shell");

        FOREACH(lane, c->lanes.items, c->lanes.n)
                if (lane_is_roce(lane))
                        examine_gid_owners(c, lane);

        FOREACH(process, c->evidence->processes, c->evidence->n_processes)
                if (process->role == ROLE_TARGET)
                        examine_target_namespace(c, process);
}

static void report_trial(Case *c, const Trial *trial) {
        static const struct {
                const char *what, *fix;
        } steps[] = {
                [TRIAL_OPEN] = { "be opened", "see what the driver says in `journalctl -k`" },
                [TRIAL_RESOURCES] = { "make a queue pair",
                                      "raise memlock, or end what `rdma resource` shows to hold the device's resources" },
                [TRIAL_ADDRESS_HANDLE] = { "make an address handle to itself",
                                           "see that `ip route get` finds the GID's address local, on the GID's netdev" },
                [TRIAL_RTR] = { "take a queue pair to RTR",
                                "see that the GID's address is on a link that is up; `journalctl -k` has the firmware's reason" },
                [TRIAL_LOOPBACK] = { "send a message of a full MTU to itself",
                                     "let UDP port 4791 through the firewall, and see that lo is up; `journalctl -k` shows faults of the IOMMU" },
        };

        Finding finding = {
                .severity = SEVERITY_ERROR,
                .summary = TEXT(c, "%s/%u cannot %s", trial->device, trial->port, steps[trial->step].what),
                .evidence = TEXT(c, "with GID index %u, %s", trial->gid_index, trial->detail ?: "it failed"),
                .fix = steps[trial->step].fix,
        };
        found(c, finding);
}

static void judge_trials(Case *c, const Lane *lane) {
        for (TrialStep step = TRIAL_OPEN; step <= TRIAL_LOOPBACK; step++) {
                const Trial *trial = find_trial(c, lane, step, lane->at.gid ? lane->at.gid->index : 0);

                if (trial && trial->works == ANSWER_YES)
                        continue;

                if (trial && trial->works == ANSWER_NO)
                        report_trial(c, trial);
                else if (trial)
                        skip(c, "%s: %s", lane->name, trial->detail ?: "it could not be tried");
                else if (lane->at.device->no_verbs)
                        skip(c, "%s: %s", lane->name, lane->at.device->no_verbs);
                else if (lane->at.network->link == LINK_IWARP)
                        skip(c, "%s: iWARP connects only through rdma_cm", lane->name);
                else if (lane->stake > SEVERITY_INFO)
                        skip(c,
                             "%s was not tried: it needs an active port, and a GID in the first 256 slots",
                             lane->name);
                return;
        }
}

void check_device_self_test(Case *c) {
        if (!have_devices(c) || !have_evidence(c))
                return;

        FOREACH(lane, c->lanes.items, c->lanes.n)
                if (lane->at.port)
                        judge_trials(c, lane);
}
