/* SPDX-License-Identifier: MIT */

/* The way from the NIC to memory, and to a GPU. */

#include "rdmactl/doctor/checks/check.h"

#define VENDOR_NVIDIA 0x10de
#define DEPTH_MAX 32 /* it ends a loop in a damaged snapshot */

/* A virtual function has no PCIe link of its own, so its physical function stands for it. */
static bool is_rdma_nic(const CheckContext *c, const PciFunction *nic) {
        const PciFunction *function = host_function(c->host, nic->pci);

        return host_device_at(c->host, nic->pci) &&
               !(function && host_device_at(c->host, function->physical));
}

/* The device's bridges, from the nearest to the root port. */
static Strings bridges_above(const CheckContext *c, const PciFunction *device) {
        Strings bridges = {};

        for (int i = 0;
             i < DEPTH_MAX && device->parent && (device = evidence_pci(c->evidence, device->parent)); i++)
                strings_add(c->arena, &bridges, device->pci);
        return bridges;
}

static double pcie_rate(int32_t speed, int32_t width) {
        return (double) speed * width *
               (speed <= 5000 ? 8.0 / 10 : 128.0 / 130); /* Mb/s, less the line code */
}

static double ports_rate(const CheckContext *c, const PciFunction *nic) {
        double rate = 0;

        FOREACH(device, c->host->devices, c->host->n_devices)
                if (streq(device->pci, nic->pci))
                        FOREACH(port, device->ports, device->n_ports)
                                rate += port->state == PORT_ACTIVE ? MAX(port->rate, 0) : 0;
        return rate;
}

static void examine_link(CheckContext *c, const PciFunction *nic) {
        const PciFunction *slot = evidence_pci(c->evidence, nic->parent);
        bool slot_limits = slot && slot->max_speed > 0 && slot->max_width > 0 &&
                           nic->speed >= MIN(slot->max_speed, nic->max_speed) &&
                           nic->width >= MIN(slot->max_width, nic->max_width);
        double have = pcie_rate(nic->speed, nic->width), needed = ports_rate(c, nic);

        if (nic->speed >= nic->max_speed && nic->width >= nic->max_width)
                return;

        FOUND(c, /* An older slot is no fault if it still carries the port's full rate. */
              .severity = slot_limits && needed > 0 && have >= needed ? SEVERITY_INFO : SEVERITY_WARNING,
              .summary = TEXT(c, "the PCIe link of %s runs below what the card can do", nic->pci),
              .evidence = TEXT(c, "it is x%d at %g GT/s, or %.0f Gb/s; the card has x%d at %g GT/s",
                               nic->width, nic->speed / 1000.0, have / 1000, nic->max_width,
                               nic->max_speed / 1000.0),
              .fix = slot_limits
                             ? "the slot has no more; move the card to one that has"
                             : "reseat the card and its riser, and look at the slot's speed and bifurcation in the BIOS");
}

DEFINE_CHECK("pcie.degraded", 330, CHECK_NEEDS_DEVICES | CHECK_NEEDS_EVIDENCE) {
        FOREACH(nic, c->evidence->topology.functions, c->evidence->topology.n_functions) {
                if (!is_rdma_nic(c, nic))
                        continue;
                if (nic->speed > 0 && nic->width > 0 && nic->max_speed > 0 && nic->max_width > 0)
                        examine_link(c, nic);
                else
                        skip(c, "%s does not tell its link's speed", nic->pci);
        }
}

static void note_redirects(CheckContext *c, const Strings *own, const Strings *other, Strings *redirecting) {
        FOREACH(pci, own->items, own->n) {
                const PciFunction *bridge = evidence_pci(c->evidence, *pci);

                if (strings_contain(other, *pci))
                        return;
                if (bridge->acs_redirects == ANSWER_UNKNOWN)
                        skip(c, "only root can read a bridge's access controls");
                else if (bridge->acs_redirects == ANSWER_YES)
                        strings_add(c->arena, redirecting, *pci);
        }
}

/* Only a GPU and a NIC below one switch can talk without going through the root complex. */
static void examine_pair(CheckContext *c, const PciFunction *gpu, const PciFunction *nic,
                         Strings *redirecting) {
        Strings above_gpu = bridges_above(c, gpu), above_nic = bridges_above(c, nic);

        if (above_gpu.n == 0 || !strings_contain(&above_nic, above_gpu.items[above_gpu.n - 1]))
                return;

        note_redirects(c, &above_gpu, &above_nic, redirecting);
        note_redirects(c, &above_nic, &above_gpu, redirecting);
}

DEFINE_CHECK("pcie.acs", 340, CHECK_NEEDS_DEVICES | CHECK_NEEDS_EVIDENCE) {
        Strings redirecting = {}, commands = {};

        FOREACH(gpu, c->evidence->topology.functions, c->evidence->topology.n_functions)
                if (gpu->kind == PCI_GPU)
                        FOREACH(nic, c->evidence->topology.functions, c->evidence->topology.n_functions)
                                if (is_rdma_nic(c, nic))
                                        examine_pair(c, gpu, nic, &redirecting);

        FOREACH(pci, redirecting.items, redirecting.n)
                strings_addf(c->arena, &commands, "setpci -s %s ECAP_ACS+0x6.w=0000", quoted(c, *pci));
        if (redirecting.n > 0)
                FOUND(c, .severity = SEVERITY_WARNING,
                      .summary = "ACS sends traffic between GPU and NIC through the root complex",
                      .evidence = TEXT(c, "they share a switch, but redirection is on at %s",
                                       strings_join(c->arena, &redirecting, ", ")),
                      .fix = "unless virtual machines need the isolation, turn ACS off in the BIOS, or until the next boot",
                      .command = strings_join(c->arena, &commands, " && "));
}

static bool has_peer_memory(const CheckContext *c) {
        return c->evidence->peer_memory == ANSWER_YES ||
               strings_contain(&c->host->modules, "nvidia_peermem") ||
               strings_contain(&c->host->modules, "nv_peer_mem");
}

static void examine_gpu(CheckContext *c, const PciFunction *gpu) {
        bool nvidia = gpu->vendor == VENDOR_NVIDIA;
        bool kernel_can = version_in_range(c->host->kernel ?: "", &(VersionRange){ .min = "5.12" });
        bool driver_can = !nvidia || c->evidence->open_gpu_driver == ANSWER_YES;

        if (has_peer_memory(c) || (kernel_can && driver_can))
                return;

        FOUND(c, .severity = SEVERITY_WARNING, .summary = "the NIC cannot reach the GPU's memory",
              .evidence = TEXT(c, "no peer memory module is loaded, and DMA-BUF needs %s",
                               kernel_can ? "NVIDIA's open kernel modules" : "Linux 5.12"),
              .remedy = nvidia ? REMEDY_COMMAND : REMEDY_REBOOT,
              .fix = nvidia ? "use the open kernel modules on Linux 5.12 or later, or with OFED"
                            : "boot Linux 5.12 or later",
              .command = nvidia ? "modprobe nvidia_peermem" : NULL);
}

DEFINE_CHECK("gpu.peermem", 350, CHECK_NEEDS_DEVICES | CHECK_NEEDS_EVIDENCE) {
        bool has_hardware = FIND(device, c->host->devices, c->host->n_devices, !device->soft);

        /* A GPU with another driver, or with none, runs no jobs on this host. */
        if (has_hardware)
                FOREACH(gpu, c->evidence->topology.functions, c->evidence->topology.n_functions)
                        if (gpu->kind == PCI_GPU &&
                            (streq(gpu->driver, "nvidia") || streq(gpu->driver, "amdgpu")))
                                examine_gpu(c, gpu);
}
