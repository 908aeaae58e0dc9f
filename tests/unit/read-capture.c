/* SPDX-License-Identifier: MIT */

/* read-capture sysfs ROOT | mstconfig FILE: prints the snapshot that the readers make of recorded data. */

#include "base/file.h"
#include "host/mstconfig.h"
#include "host/sysfs.h"
#include "model/host-json.h"

int main(int argc, char *argv[]) {
        _cleanup_(host_freep) Host *host = host_new();
        _cleanup_free_ char *text = NULL;

        if (argc == 3 && streq(argv[1], "sysfs")) {
                sysfs_list_devices(host, argv[2]);
                sysfs_observe(host, argv[2]);
                sysfs_observe_hugepages(host, argv[2]);
                FOREACH(device, host->devices, host->n_devices) {
                        sysfs_observe_gids(host, argv[2], device);
                        sysfs_observe_pkeys(host, argv[2], device);
                }
        } else if (argc == 3 && file_read(argv[2], SIZE_MAX, &text, NULL) >= 0)
                mstconfig_parse(host->arena, text, host_add_function(host, "0000:00:00.0"));
        else
                return EXIT_FAILURE;

        _cleanup_json_ json_t *json = host_to_json(host);
        return json_dumpf(json, stdout, 0) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
