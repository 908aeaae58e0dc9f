/* SPDX-License-Identifier: MIT */

#include "rdmactl/export/export.h"
#include "base/log.h"
#include "rdmactl/cli/output.h"

#define FORMAT_NAMES "csv, hosts, hostfile, c, linefs, erpc, krcore or lite"

typedef struct Format {
        const char *name;
        int (*write)(Export *e, Error *error);
        const char *options; /* those that it takes besides --network */
} Format;

static const Format formats[] = {
        { "csv", export_csv, "role" },
        { "hosts", export_hosts, "role" },
        { "hostfile", export_hostfile, "role slots" },
        { "c", export_c, "role" },
        { "linefs", export_linefs, "" },
        { "erpc", export_erpc, "role slots numa" },
        { "krcore", export_krcore, "" },
        { "lite", export_lite, "role" },
};

static const char *format_at(size_t index) {
        return index < ELEMENTSOF(formats) ? formats[index].name : NULL;
}

static int find_format(const Args *args, const Format **ret, Error *error) {
        static const char *const options[] = { "role", "slots", "numa" };

        FOREACH(format, formats, ELEMENTSOF(formats)) {
                if (!strcaseeq(format->name, args->operands[0]))
                        continue;

                FOREACH(option, options, ELEMENTSOF(options))
                        if (args_flag(args, *option) && !strstr(format->options, *option))
                                return usage_error(error, "%s takes no --%s", format->name, *option);
                *ret = format;
                return 0;
        }
        return usage_error(error, "the format is " FORMAT_NAMES ", not \"%s\"", args->operands[0]);
}

static int choose_nodes(Export *e, Error *error) {
        const char *network = args_text(e->args, "network");

        if (!e->view->spec->configured)
                return error_set(error, -ENOENT, NOT_CONFIGURED "; name a file with --config");

        e->filter = (NodeFilter){ .role = args_text(e->args, "role"), .network = -1 };
        if (network && (e->filter.network = roster_find_network(e->roster, network)) < 0)
                return error_set(error, -ENOENT, "there is no network called \"%s\"", network);

        FOREACH(node, e->roster->nodes, e->roster->n_nodes)
                if (node_filter_passes(&e->filter, e->roster, node))
                        *APPEND(e, nodes) = *node;

        if (e->n_nodes > 0)
                return 0;
        if (e->filter.role)
                return error_set(error, -ENOENT, "no node%s has the role %s",
                                 network ? " on that network" : "", e->filter.role);
        return error_set(error, -ENOENT, "no node is on %s", network ?: "the list");
}

/* Writes into memory first, so that a failure leaves no partial file. */
static int write_text(Export *e, const Format *format, char **text, Error *error) {
        size_t size;
        int r;

        e->out = must_have(open_memstream(text, &size));
        r = format->write(e, error);
        if (fclose(TAKE_PTR(e->out)) != 0 && r >= 0)
                return error_set(error, negative_errno(), "cannot write the output: %m");
        return r;
}

static int export_run(const Args *args, Error *error) {
        _cleanup_json_ json_t *facts = json_object();
        _cleanup_(view_done) View view = {};
        _cleanup_free_ char *text = NULL;
        const Format *format;
        int r;

        r = find_format(args, &format, error);
        if (r >= 0)
                r = view_load(&view, args, &(ViewOptions){ .preference = PREFER_LOCAL }, error);
        if (r < 0)
                return r;

        Export e = { .args = args,
                     .arena = args->arena,
                     .view = &view,
                     .roster = &view.spec->roster,
                     .facts = facts };
        r = choose_nodes(&e, error);
        if (r >= 0)
                r = write_text(&e, format, &text, error);
        if (r < 0)
                return r;

        if (args->json) {
                json_put(facts, "format", json_text(format->name));
                json_put(facts, "digest", json_digest(e.roster->digest));
                json_put(facts, "text", json_text(text));
                json_put(facts, "notes", json_strings(&e.daemon_state));
                print_json(TAKE_PTR(facts));
                return EXIT_SUCCESS;
        }

        fputs(text, stdout);
        (void) fflush(stdout);
        FOREACH(note, e.daemon_state.items, e.daemon_state.n)
                log_info("%s", *note);
        return EXIT_SUCCESS;
}

DEFINE_VERB(export) = {
        .name = "export",
        .group = GROUP_APPLICATIONS,
        .operands = "FORMAT",
        .summary = "The table, for programs that cannot ask",
        .description =
                "With --config it works on any machine. What a format has no room for goes to standard error.\n\n"
                "  csv       for nodes_file\n"
                "  hosts     for /etc/hosts\n"
                "  hostfile  for mpirun: names, or with --network addresses\n"
                "  c         a header with an array of the nodes\n"
                "  linefs    hot_replicas[], from the roles replica, backup and cold-backup\n"
                "  erpc      the process file; this node's phy_port and GID index\n"
                "  krcore    META_GID, from the role meta-server\n"
                "  lite      the node with the role manager, the join order, this node's device positions",
        .options = OPTIONS({ "network", "NAME", "Only nodes and addresses on this network" },
                           { "role", "ROLE", "Only nodes with this role" },
                           { "slots", "N", "Processes on each node, for hostfile and erpc" },
                           { "numa", "N", "Their NUMA node, for erpc (default: 0)" }),
        .min_operands = 1,
        .max_operands = 1,
        .reads_node = true,
        .format_at = format_at,
        .run = export_run,
};
