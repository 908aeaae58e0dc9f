/* SPDX-License-Identifier: MIT */

#include "model/host-json.h"
#include "rdmactl/format/output.h"
#include "rdmactl/view.h"

static int snapshot_run(const Args *args, Error *error) {
        ViewOptions options = {
                .extras = EXTRA_DCB | EXTRA_FIRMWARE | EXTRA_PKEYS | EXTRA_LIMITS | EXTRA_USERS,
                .lenient = true,
        };
        _cleanup_(view_done) View view = {};
        int r;

        r = view_load(&view, args, &options, error);
        if (r < 0)
                return r;

        print_json(host_to_json(view.host));
        return EXIT_SUCCESS;
}

DEFINE_VERB(snapshot) = {
        .name = "snapshot",
        .group = GROUP_LOOK,
        .summary = "The node's state as JSON, for --from and for bug reports",
        .description =
                "Prints all that rdmad observes: devices, GIDs, links, addresses, routes, limits and firmware.\n"
                "Other verbs read it with --from, on any machine. It holds the node's name and addresses.",
        .reads_node = true,
        .run = snapshot_run,
};
