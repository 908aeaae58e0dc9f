/* SPDX-License-Identifier: MIT */

/* The input is a configuration, whose files are separated by form feeds: the main one, n.csv, and drop-ins.
 * It is read as a stored configuration and as a profile too. A refusal says where, and every node of what is
 * accepted gets a Spec. */

#include <inttypes.h>

#include "model/spec-json.h"
#include "rdmactl/doctor/profile.h"
#include "tests/fuzz/file-support.h"
#include "tests/fuzz/fuzz.h"

/* In the stored form, since what is restored reads no other file. */
static Sources *make_sources(const char *data, size_t size) {
        _cleanup_free_ char *stored = NULL;
        uint64_t digest = HASH_INIT;
        Sources *sources = NULL;
        size_t stored_size;
        Error error;

        FILE *f = must_have(open_memstream(&stored, &stored_size));
        fputs("rdmad-sources 1\nforced 0\n", f);
        for (size_t i = 0, at = 0; at <= size; i++) {
                const char *text = data + at, *end = memchr(text, '\f', size - at) ?: data + size;
                size_t n = (size_t) (end - text);

                fprintf(f, "%s\ntext %zu\n", i == 1 ? "csv 5\nn.csv" : "config 6\nn.conf", n);
                fwrite(text, 1, n, f);
                fputc('\n', f);
                digest = hash_bytes(hash_bytes(digest, text, n), "", 1);
                at += n + 1;
        }
        fprintf(f, "digest %" PRIu64 "\n", digest);
        fclose(f);

        fuzz_serve(stored, stored_size);
        require(sources_restore("stored", &sources, NULL, &error) == 0);
        return sources;
}

static void check_own_share(const Spec *spec) {
        _cleanup_json_ json_t *json = spec_to_json(spec);

        require(json_is_object(json));
        FOREACH(network, spec->networks, spec->n_networks) {
                require(network->joined ==
                        !!node_endpoint(&spec->roster, spec->self, (size_t) (network - spec->networks)));
                if (network->joined && network->addressing == ADDRESSING_STATIC)
                        require(prefix_contains(&network->subnet, &network->address));
                if (network->joined && network->port.by == PORT_BY_BOND)
                        require(spec_find_bond(spec, network->port.value));
        }
}

static void check_node(Sources *sources, const Roster *roster, const Node *node) {
        Identity identity = { .name = roster_string(roster, node->name) };
        _cleanup_(spec_freep) Spec *spec = NULL;
        Error error;

        require(config_load(sources, &identity, &spec, &error) == 0);
        require(spec->self && spec->self->id == node->id && spec->roster.digest == roster->digest);
        check_own_share(spec);
}

static void load(Sources *sources, bool names_are_ours) {
        _cleanup_(spec_freep) Spec *spec = NULL;
        Error error = {};

        if (config_load(sources, &(Identity){ .hostname = "node1" }, &spec, &error) < 0) {
                require(!names_are_ours || startswith(error.message, "n.conf:") ||
                        startswith(error.message, "n.csv:"));
                return;
        }

        require(!spec->self != !spec->why_no_self);
        if (spec->self)
                check_own_share(spec);
        if (spec->roster.n_nodes > 0 && spec->self != &spec->roster.nodes[spec->roster.n_nodes - 1])
                check_node(sources, &spec->roster, &spec->roster.nodes[spec->roster.n_nodes - 1]);
}

static void load_profile(const uint8_t *data, size_t size) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *path = fuzz_file_path(data, size);
        Profiles profiles;
        Error error = {};

        if (profiles_load(&(Strings){ &path, 1 }, arena, &profiles, &error) < 0) {
                require(startswith(error.message, path));
                return;
        }

        require(profiles.n == 1 && profiles.items->title);
        (void) version_in_range("6.1.0-18-amd64", &profiles.items->kernel);
        FOREACH(marker, profiles.items->markers, profiles.items->n_markers)
                require(marker_fact(marker, arena));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_(sources_freep) Sources *sources = NULL;
        Error error;

        fuzz_serve(data, size);
        if (sources_restore("stored", &sources, NULL, &error) >= 0) {
                load(sources, false);
                return 0;
        }

        sources = make_sources((const char *) data, size);
        load(sources, true);
        load_profile(data, size);
        return 0;
}
