/* SPDX-License-Identifier: MIT */

/* Kernel modules and libraries. */

#include "rdmactl/doctor/checks/check.h"

#define REINSTALL_OFED "build OFED for the running kernel, or remove it and use the distribution's rdma-core"

static bool has_interface(const CheckContext *c, const char *module) {
        return strings_contain(c->evidence->collected ? &c->evidence->interfaces : &c->host->modules,
                               module);
}

static bool has_infiniband(const CheckContext *c) {
        return FIND(checked, c->ports.items, c->ports.n,
                    checked->at.port && checked->at.port->layer == LAYER_INFINIBAND);
}

static void report_module(CheckContext *c, const char *module, Severity severity, const char *effect,
                          const Profile *profile) {
        bool configured = strings_contain(&c->spec->modules, module);

        FOUND(c, .severity = severity, .summary = TEXT(c, "the module %s is not loaded", module),
              .evidence = effect, .remedy = configured ? REMEDY_APPLY : REMEDY_COMMAND,
              .command = configured ? APPLY_COMMAND : TEXT(c, "modprobe %s", quoted(c, module)),
              .profile = profile ? profile->name : NULL);
}

static void require_modules(CheckContext *c, const Strings *modules, const Profile *profile) {
        FOREACH(module, modules->items, modules->n)
                if (!has_interface(c, *module) && !strings_contain(&c->host->modules, *module))
                        report_module(
                                c, *module, SEVERITY_ERROR,
                                TEXT(c, "%s asks for it", profile ? profile->title : "the configuration"),
                                profile);
}

DEFINE_CHECK("stack.module", 50, 0) {
        if (!have_devices(c) || (c->host->modules.n == 0 && !have_evidence(c)))
                return;

        if (!has_interface(c, "ib_uverbs"))
                report_module(c, "ib_uverbs", SEVERITY_ERROR, "without it no program can open a device",
                              NULL);
        if (!has_interface(c, "rdma_ucm"))
                report_module(
                        c, "rdma_ucm", SEVERITY_ERROR,
                        "without it there is no /dev/infiniband/rdma_cm, and librdmacm finds no device",
                        NULL);
        if (has_infiniband(c) && !has_interface(c, "ib_umad"))
                report_module(c, "ib_umad", SEVERITY_WARNING,
                              "without it opensm and the InfiniBand diagnostics cannot run", NULL);

        require_modules(c, &c->spec->modules, NULL);
        FOREACH(profile, c->profiles.items, c->profiles.n)
                require_modules(c, &profile->settings.modules, profile);
}

/* libibverbs also leaves out a device whose node it cannot see. */
static bool node_is_out_of_reach(const CheckContext *c, const Device *device) {
        const Process *caller = evidence_caller(c->evidence);

        if (caller)
                FOREACH(node, c->evidence->nodes, c->evidence->n_nodes)
                        FOREACH(denial, caller->denials, caller->n_denials)
                                if (streq(node->device, device->name) && streq(denial->path, node->path))
                                        return true;
        return c->evidence->collected && !has_interface(c, "ib_uverbs");
}

static const char *explain_provider(CheckContext *c, const Device *device) {
        const char *provider = driver_of_device(c->host, device)->provider;

        if (!provider || !c->evidence->collected || strings_contain(&c->evidence->verbs_order, device->name))
                return device->no_verbs;
        if (!strings_contain(&c->evidence->providers, provider))
                return TEXT(c, "/etc/libibverbs.d does not name the provider %s", provider);
        return TEXT(c, "%s is a provider, but its library is missing or for another libibverbs", provider);
}

static void report_provider(CheckContext *c, const Device *device) {
        FOUND(c, .severity = SEVERITY_ERROR,
              .summary = TEXT(c, "the kernel has %s, and libibverbs cannot use it", device->name),
              .evidence = explain_provider(c, device),
              .fix = "install the providers that go with libibverbs (on Red Hat, they are in libibverbs itself)",
              .command =
                      "apt-get install --reinstall -o Dpkg::Options::=--force-confmiss ibverbs-providers");
}

DEFINE_CHECK("stack.provider", 60, CHECK_NEEDS_DEVICES) {
        FOREACH(device, c->host->devices, c->host->n_devices) {
                if (!device->no_verbs || device->management_only)
                        continue;
                if (node_is_out_of_reach(c, device))
                        skip(c, "the device node of %s cannot be opened", device->name);
                else
                        report_provider(c, device);
        }
}

typedef struct Origins {
        Strings vendor, inbox;
} Origins;

/* OFED 5.1 and later have no mlx4, so the kernel's own is no sign of a mix while it serves only Ethernet. */
static Origins module_origins(const CheckContext *c) {
        Origins origins = {};

        FOREACH(module, c->evidence->modules, c->evidence->n_modules)
                if (module->out_of_tree || !streq(module->name, "mlx4_core"))
                        strings_add(c->arena, module->out_of_tree ? &origins.vendor : &origins.inbox,
                                    module->name);
        return origins;
}

static void examine_origins(CheckContext *c, const Origins *modules) {
        const Evidence *e = c->evidence;
        const char *inbox = strings_join(c->arena, &modules->inbox, ", ");

        if (modules->vendor.n > 0 && modules->inbox.n > 0)
                FOUND(c, .severity = SEVERITY_ERROR,
                      .summary = "OFED's kernel modules are mixed with the kernel's own",
                      .evidence = TEXT(c, "out of tree: %s; in-box: %s",
                                       strings_join(c->arena, &modules->vendor, ", "), inbox),
                      .remedy = REMEDY_REBOOT,
                      .fix = REINSTALL_OFED "; then rebuild the initramfs and reboot");
        else if (modules->inbox.n > 0 && e->ofed_library == ANSWER_YES)
                FOUND(c, .severity = e->legacy_verbs == ANSWER_YES ? SEVERITY_ERROR : SEVERITY_WARNING,
                      .summary = "OFED's libraries run on the kernel's own modules",
                      .evidence = TEXT(
                              c,
                              "libibverbs is from OFED %s, which is installed for each kernel; %s has in-box %s",
                              e->ofed ?: "(version unknown)", c->host->kernel ?: "this one", inbox),
                      .remedy = REMEDY_REBOOT, .fix = REINSTALL_OFED);
        else if (modules->vendor.n > 0 && e->ofed_library == ANSWER_NO)
                FOUND(c, .severity = SEVERITY_INFO,
                      .summary = "the distribution's libraries run on OFED's modules",
                      .evidence = "that is usual in a container, and works but for OFED's own extensions");
}

static bool is_system_library(const char *path) {
        return startswith(path, "/usr/lib/") || startswith(path, "/usr/lib64/") ||
               startswith(path, "/lib/") || startswith(path, "/lib64/");
}

static void examine_library(CheckContext *c, const Process *process, const char *path) {
        if (endswith(path, " (deleted)"))
                FOUND(c, .severity = SEVERITY_WARNING,
                      .summary = TEXT(c, "%s runs a libibverbs that has since been replaced",
                                      process_title(c, process)),
                      .evidence = TEXT(c, "/proc/%d/maps has %s", process->pid, path), .fix = "restart it");
        else if (!is_system_library(path))
                FOUND(c, .severity = SEVERITY_WARNING,
                      .summary = TEXT(c, "%s loads another libibverbs than the system's",
                                      process_title(c, process)),
                      .evidence = TEXT(
                              c,
                              "it maps %s; a provider works only with the libibverbs that it was built with",
                              path),
                      .fix = "take that folder out of LD_LIBRARY_PATH, LD_PRELOAD, ld.so.conf and the program's rpath");
}

static void examine_wanted_stack(CheckContext *c, const Profile *profile, const Origins *modules) {
        const Evidence *e = c->evidence;
        const VersionRange *range = &profile->ofed;
        bool ofed = modules->vendor.n > 0;
        Finding finding = {
                .severity = SEVERITY_ERROR,
                .evidence = TEXT(c, "the modules are %s, the libraries are %s, and %s",
                                 ofed ? "out of tree" : "in-box",
                                 e->ofed_library == ANSWER_YES ? "OFED's" : "not OFED's",
                                 e->ofed ? TEXT(c, "OFED %s is installed", e->ofed)
                                         : "no OFED is installed"),
                .remedy = REMEDY_REBOOT,
                .profile = profile->name,
        };

        if (profile->stack == STACK_INBOX && (ofed || e->ofed_library == ANSWER_YES)) {
                finding.summary = TEXT(c, "%s needs the kernel's own RDMA stack, not OFED", profile->title);
                finding.fix = "remove OFED, install the distribution's rdma-core, and reboot";
        } else if (profile->stack == STACK_OFED &&
                   (!ofed || (e->ofed && !version_in_range(e->ofed, range)))) {
                finding.summary = TEXT(c, "%s needs MLNX_OFED %s", profile->title, range_text(c, range));
                finding.fix = "install it, on a kernel that it supports, and reboot";
        } else
                return;

        found(c, finding);
}

DEFINE_CHECK("stack.mixed", 70, CHECK_NEEDS_EVIDENCE) {
        Origins modules = module_origins(c);
        examine_origins(c, &modules);
        FOREACH(profile, c->profiles.items, c->profiles.n)
                examine_wanted_stack(c, profile, &modules);

        FOREACH(process, c->evidence->processes, c->evidence->n_processes) {
                if (is_subject(c, process) && process->mappings < 0)
                        skip(c, "the libraries of %s cannot be read", process_title(c, process));
                if (is_examined(c, process))
                        FOREACH(path, process->libraries.items, process->libraries.n)
                                examine_library(c, process, *path);
        }
}
