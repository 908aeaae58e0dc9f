/* SPDX-License-Identifier: MIT */

/* Whether there is a device, and whether a process can reach and use it. */

#include "rdmactl/doctor/checks/check.h"

static bool hidden_by_namespace(const CheckContext *c) {
        return c->host->n_devices == 0 && c->evidence->shared_netns == ANSWER_NO &&
               c->evidence->first_netns == ANSWER_NO;
}

static bool roce_is_off_in_firmware(const PciFunction *function) {
        const FirmwareKnob *knob = function_knob(function, "ROCE_CONTROL");

        return knob && startswith(knob->current ?: knob->next, "ROCE_DISABLE");
}

static bool explain_function(CheckContext *c, const PciFunction *function, Finding *finding) {
        const char *module = driver_find(function->driver)->module;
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

static bool explain_driverless(CheckContext *c, Finding *finding) {
        FOREACH(nic, c->evidence->topology.functions, c->evidence->topology.n_functions) {
                const char *module = driver_of_card(nic->vendor, nic->model)->module;

                if (nic->kind == PCI_NIC && module && !nic->driver) {
                        finding->evidence = TEXT(c, "the NIC at %s has no driver", nic->pci);
                        finding->command = TEXT(c, "modprobe %s", module);
                        return true;
                }
        }
        return false;
}

static const Link *best_ethernet(const Host *host) {
        const Link *best = NULL;
        int best_score = 0;

        FOREACH(link, host->links, host->n_links) {
                int score = 1 + link->carrier + (link->n_addresses > 0);

                if (link->layer == LAYER_ETHERNET && (!link->kind || link_is_bond(link)) && !link->master &&
                    score > best_score) {
                        best = link;
                        best_score = score;
                }
        }
        return best;
}

static void report_no_device(CheckContext *c) {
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

static void report_network_without_device(CheckContext *c, const CheckedPort *checked) {
        const Attachment *at = &checked->at;
        const Link *trunk = host_link(c->host, at->trunk);
        const PciFunction *function = trunk ? host_function(c->host, trunk->pci) : NULL;
        Finding finding = {
                .severity = checked->severity,
                .summary = TEXT(c, "network %s has no RDMA device", checked->name),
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

DEFINE_CHECK("device.none", 20, 0) {
        if (hidden_by_namespace(c)) {
                skip(c, "this network namespace cannot see the node's devices");
                return;
        }

        FOREACH(checked, c->ports.items, c->ports.n)
                if (!checked->at.port && (c->host->n_devices > 0 || checked->at.network->soft))
                        report_network_without_device(c, checked);

        if (c->host->n_devices == 0 && !diagnosis_find(c->diagnosis, c->id))
                report_no_device(c);
}

#define ALLOW_DEVICES "DeviceAllow=char-infiniband_verbs rw\\nDeviceAllow=/dev/infiniband/rdma_cm rw"
#define CONTAINER_FIX "start its container with --device /dev/infiniband, or through an RDMA device plugin"

static void describe_denial_cause(CheckContext *c, const Process *process, DenialCause cause,
                                  const char *paths, Finding *finding) {
        switch (cause) {
        case DENIAL_ABSENT:
                finding->evidence = TEXT(c, "its /dev lacks %s", paths);
                finding->fix = "in a service, set PrivateDevices=no; else " CONTAINER_FIX
                               "; on the host itself, udevadm trigger makes the nodes";
                return;
        case DENIAL_MODE:
                finding->evidence = TEXT(c, "user %" PRIi64 " may not read and write %s", process->uid,
                                         paths);
                finding->command = TEXT(c, "chmod 0666 %s", paths);
                return;
        case DENIAL_CGROUP:
                finding->evidence = TEXT(c, "its cgroup does not allow %s", paths);
                finding->fix = "in a service, add DeviceAllow=char-infiniband_verbs; else " CONTAINER_FIX;
                return;
        case DENIAL_PRIVATE_DEVICES:
                finding->evidence = TEXT(c, "PrivateDevices=yes keeps it from %s", paths);
                finding->command = drop_in_command(c, process->unit ?: "", "rdma-devices",
                                                   "BindPaths=/dev/infiniband\\n" ALLOW_DEVICES);
                return;
        case DENIAL_DEVICE_POLICY:
                finding->evidence = TEXT(c, "its DevicePolicy= and DeviceAllow= leave out %s", paths);
                finding->command = drop_in_command(c, process->unit ?: "", "rdma-devices", ALLOW_DEVICES);
                return;
        }
}

/* A job is often given only some of a node's devices. */
static Severity weigh_denials(const CheckContext *c, const Process *process) {
        size_t n = SUM(size_t, denial, process->denials, process->n_denials,
                       !endswith(denial->path, "rdma_cm"));
        return n >= c->evidence->n_nodes ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void report_denials(CheckContext *c, const Process *process) {
        DenialCause cause = process->denials[0].cause;
        Finding finding = { .severity = weigh_denials(c, process) };
        Strings paths = {};

        FOREACH(denial, process->denials, process->n_denials)
                if (denial->cause == cause)
                        strings_add(c->arena, &paths, quoted(c, denial->path));

        finding.summary = TEXT(c, "%s cannot open %s", process_title(c, process),
                               finding.severity == SEVERITY_ERROR ? "any RDMA device" : "some RDMA devices");
        describe_denial_cause(c, process, cause, strings_join(c->arena, &paths, " "), &finding);
        found(c, finding);
}

DEFINE_CHECK("device.access", 40, CHECK_NEEDS_DEVICES | CHECK_NEEDS_EVIDENCE) {
        FOREACH(process, c->evidence->processes, c->evidence->n_processes) {
                if (!is_subject(c, process))
                        continue;
                if (process->n_denials > 0)
                        report_denials(c, process);
                else if (process->why_access_unknown)
                        skip(c, "%s: %s", process_title(c, process), process->why_access_unknown);
        }
}

static bool has_gid_for(const CheckContext *c, const Process *process) {
        FOREACH(checked, c->ports.items, c->ports.n) {
                if (checked->at.port && !checked_is_roce(checked))
                        return true;

                if (checked->at.port)
                        FOREACH(gid, checked->at.port->gids, checked->at.port->n_gids)
                                if (!address_is_link_local(&gid->gid) &&
                                    strings_contain(&process->addresses, ADDRESS_TEXT(&gid->gid)))
                                        return true;
        }
        return false;
}

static bool any_port_has_gid(const CheckContext *c) {
        return FIND(checked, c->ports.items, c->ports.n, checked->at.gid);
}

#define EXCLUSIVE_EVIDENCE "ib_core's netns_mode is exclusive, so a device shows in one namespace only"
#define EXCLUSIVE_FIX \
        "on the host, move a device in with `rdma dev set DEVICE netns NAME`, or share them all"
#define EXCLUSIVE_COMMAND "echo 'options ib_core netns_mode=1' >/etc/modprobe.d/rdma-netns.conf"
#define FOREIGN_FIX \
        "use the host's network, or give the namespace a macvlan or a VF of the port, with an address"

static void report_hidden(CheckContext *c, const char *who) {
        FOUND(c, .severity = SEVERITY_ERROR,
              .summary = TEXT(c, "the network namespace of %s hides the RDMA devices", who),
              .evidence = EXCLUSIVE_EVIDENCE, .remedy = REMEDY_REBOOT,
              .fix = EXCLUSIVE_FIX " from the next boot", .command = EXCLUSIVE_COMMAND);
}

static void examine_target_namespace(CheckContext *c, const Process *process) {
        bool exclusive = c->evidence->shared_netns == ANSWER_NO;
        /* Without the right to compare namespaces, compare the process's addresses with the host's. */
        bool elsewhere = process->other_netns == ANSWER_YES ||
                         (process->other_netns == ANSWER_UNKNOWN && process->addresses.n > 0);

        if (exclusive && process->other_netns == ANSWER_YES && process->sees_devices != ANSWER_YES)
                report_hidden(c, process_title(c, process));
        else if (exclusive && process->other_netns != ANSWER_NO)
                skip(c, "%s may have devices of its own; run doctor in its namespace",
                     process_title(c, process));
        else if (elsewhere && any_port_has_gid(c) && !has_gid_for(c, process))
                FOUND(c, .severity = SEVERITY_ERROR,
                      .summary = TEXT(c, "%s is in a network namespace that has no GID",
                                      process_title(c, process)),
                      .evidence = TEXT(c, "no RoCE port has a GID for any of its addresses (%s)",
                                       process->addresses.n > 0
                                               ? strings_join(c->arena, &process->addresses, ", ")
                                               : "it has none"),
                      .fix = FOREIGN_FIX);
}

static bool address_is_here(const Host *host, const Address *address) {
        return FIND(link, host->links, host->n_links, link_address(link, address));
}

static void examine_gid_owners(CheckContext *c, const CheckedPort *checked) {
        const Gid *foreign = NULL;

        FOREACH(gid, checked->at.port->gids, checked->at.port->n_gids) {
                if (address_is_link_local(&gid->gid))
                        continue;
                if (address_is_here(c->host, &gid->gid))
                        return;
                foreign = gid;
        }

        if (foreign)
                FOUND(c, .severity = checked->severity,
                      .summary = TEXT(c, "the GIDs of %s belong to another network namespace",
                                      checked->name),
                      .evidence = TEXT(c, "slot %u holds %s, which no link here has", foreign->index,
                                       ADDRESS_TEXT(&foreign->gid)),
                      .fix = FOREIGN_FIX);
}

DEFINE_CHECK("device.netns", 30, 0) {
        if (hidden_by_namespace(c))
                report_hidden(c, "this shell");

        FOREACH(checked, c->ports.items, c->ports.n)
                if (checked_is_roce(checked))
                        examine_gid_owners(c, checked);

        FOREACH(process, c->evidence->processes, c->evidence->n_processes)
                if (process->role == ROLE_TARGET)
                        examine_target_namespace(c, process);
}

static void report_self_test(CheckContext *c, const SelfTest *self_test) {
        static const struct {
                const char *what, *fix;
        } steps[] = {
                [SELF_TEST_OPEN] = { "be opened", "see what the driver says in `journalctl -k`" },
                [SELF_TEST_RESOURCES] = { "make a queue pair",
                                          "raise memlock, or end what `rdma resource` shows to hold the device's resources" },
                [SELF_TEST_ADDRESS_HANDLE] = { "make an address handle to itself",
                                               "see that `ip route get` finds the GID's address local, on the GID's netdev" },
                [SELF_TEST_RTR] = { "take a queue pair to RTR",
                                    "see that the GID's address is on a link that is up; `journalctl -k` has the firmware's reason" },
                [SELF_TEST_LOOPBACK] = { "send a message of a full MTU to itself",
                                         "let UDP port 4791 through the firewall, and see that lo is up; `journalctl -k` shows faults of the IOMMU" },
        };

        FOUND(c, .severity = SEVERITY_ERROR,
              .summary = TEXT(c, "%s/%u cannot %s", self_test->device, self_test->port,
                              steps[self_test->step].what),
              .evidence = TEXT(c, "with GID index %u, %s", self_test->gid_index,
                               self_test->detail ?: "it failed"),
              .fix = steps[self_test->step].fix);
}

static void judge_self_tests(CheckContext *c, const CheckedPort *checked) {
        for (SelfTestStep step = SELF_TEST_OPEN; step <= SELF_TEST_LOOPBACK; step++) {
                const SelfTest *self_test = find_self_test(c, checked, step,
                                                           checked->at.gid ? checked->at.gid->index : 0);

                if (self_test && self_test->works == ANSWER_YES)
                        continue;

                if (self_test && self_test->works == ANSWER_NO)
                        report_self_test(c, self_test);
                else if (self_test)
                        skip(c, "%s: %s", checked->name, self_test->detail ?: "it could not be tried");
                else if (checked->at.device->no_verbs)
                        skip(c, "%s: %s", checked->name, checked->at.device->no_verbs);
                else if (checked->at.network->link == LINK_IWARP)
                        skip(c, "%s: iWARP connects only through rdma_cm", checked->name);
                else if (checked->severity > SEVERITY_INFO)
                        skip(c,
                             "%s was not tried: it needs an active port, and a GID in the first 256 slots",
                             checked->name);
                return;
        }
}

DEFINE_CHECK("device.self-test", 310, CHECK_NEEDS_DEVICES | CHECK_NEEDS_EVIDENCE) {
        FOREACH(checked, c->ports.items, c->ports.n)
                if (checked->at.port)
                        judge_self_tests(c, checked);
}
