/* SPDX-License-Identifier: MIT */

#include "kinds/firmware.h"

static bool carries_network(const Wants *w, const PciFunction *function, const char *network) {
        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                if (!strcaseeq(at->network->name, network))
                        continue;
                if (at->device && streq(at->device->pci, function->pci))
                        return true;

                Strings names = attachment_cabled_links(at, w->arena);
                FOREACH(name, names.items, names.n)
                        if (host_link(w->host, *name) &&
                            streq(host_link(w->host, *name)->pci, function->pci))
                                return true;
        }
        return false;
}

Strings firmware_match(const Wants *w, const FirmwareSpec *firmware) {
        Strings addresses = {};

        FOREACH(function, w->host->functions, w->host->n_functions)
                if (!function->physical && (!firmware->pci || streq(firmware->pci, function->pci)) &&
                    (!firmware->driver || streq(firmware->driver, function->driver)) &&
                    (!firmware->network || carries_network(w, function, firmware->network)))
                        strings_add(w->arena, &addresses, function->pci);

        if (firmware->pci && !host_function(w->host, firmware->pci))
                strings_add(w->arena, &addresses, firmware->pci);
        return addresses;
}
