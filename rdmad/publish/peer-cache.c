/* SPDX-License-Identifier: MIT */

#include <search.h>

#include "base/log.h"
#include "publish/peer-cache.h"
#include "state/peers-file.h"

#define SUMMARY_BYTES_MAX ((size_t) 8 * 1024 * 1024)

struct SharedSummary {
        char *text;
        size_t users;
};

static int compare_summaries(const void *a, const void *b) {
        return strcmp(((const SharedSummary *) a)->text, ((const SharedSummary *) b)->text);
}

SharedSummary *peer_cache_share_summary(PeerCache *f, const Summary *summary) {
        _cleanup_json_ json_t *json = summary_to_json(summary);
        _cleanup_free_ char *text = must_have(json_dumps(json, JSON_COMPACT));
        SharedSummary **found = tfind(&(SharedSummary){ .text = text }, &f->summary_tree, compare_summaries);

        if (found) {
                (*found)->users++;
                return *found;
        }
        if (f->summary_bytes >= SUMMARY_BYTES_MAX)
                return NULL;

        f->summary_bytes += strlen(text);
        if (f->summary_bytes >= SUMMARY_BYTES_MAX)
                log_warning("The nodes' different summaries take %s; further ones are not kept.",
                            SIZE_TEXT(SUMMARY_BYTES_MAX));

        SharedSummary *shared = xcalloc(1, sizeof(SharedSummary));
        *shared = (SharedSummary){ TAKE_PTR(text), 1 };
        (void) must_have(tsearch(shared, &f->summary_tree, compare_summaries));
        return shared;
}

void peer_cache_release_summary(PeerCache *f, SharedSummary *summary) {
        if (!summary || --summary->users > 0)
                return;

        (void) tdelete(summary, &f->summary_tree, compare_summaries);
        f->summary_bytes -= strlen(summary->text);
        free(summary->text);
        free(summary);
}

json_t *peer_cache_summary_to_json(const PeerCache *f, const Node *node) {
        const Roster *roster = &f->spec->roster;
        size_t index = (size_t) (node - roster->nodes);

        if (!f->summaries || !f->summaries[index])
                return NULL;

        json_t *json = must_have(json_loads(f->summaries[index]->text, 0, NULL));
        json_put(json, "id", json_integer(node->id));
        json_put(json, "node", json_text(roster_string(roster, node->name)));
        json_put(json, "state", json_word(&state_words, f->states[index]));
        return json;
}

/* Every endpoint that could need a place gets one now, so that the arrays stay in order. Pages of them that
 * are never touched take no memory. */
static void allocate(PeerCache *f) {
        const Roster *roster = &f->spec->roster;
        Peers *peers = &f->peers;

        f->states = xcalloc(roster->n_nodes, sizeof(uint8_t));
        f->summaries = xcalloc(roster->n_nodes, sizeof(SharedSummary *));
        peers->presence = f->presence = xcalloc(roster->n_nodes, sizeof(uint8_t));
        peers->addresses = f->addresses = xreallocarray(NULL, roster->n_endpoints + 1, sizeof(PeerAddress));
        peers->ports = f->ports = xreallocarray(NULL, roster->n_endpoints + 1, sizeof(PeerPort));
        peers->n_presence = roster->n_nodes;

        for (uint32_t i = 0; i < roster->n_endpoints; i++) {
                const Endpoint *endpoint = &roster->endpoints[i];

                if (endpoint->addressing == ADDRESSING_AUTO)
                        f->addresses[peers->n_addresses++] = (PeerAddress){ .endpoint = i };
                if (roster->networks[endpoint->network].link == LINK_INFINIBAND)
                        f->ports[peers->n_ports++] = (PeerPort){ i, -1, endpoint_gid(roster, endpoint) };
        }
}

static void learn_endpoint(PeerCache *f, Learned next) {
        PeerAddress *address = FIND_BY_ENDPOINT(f->addresses, f->peers.n_addresses, next.endpoint);
        PeerPort *port = FIND_BY_ENDPOINT(f->ports, f->peers.n_ports, next.endpoint);

        if (address && !address_equal(&address->address, &next.address)) {
                address->address = next.address;
                f->changed = true;
        }
        if (port && (port->lid != next.lid || !address_equal(&port->gid, &next.gid))) {
                *port = (PeerPort){ next.endpoint, next.lid, next.gid };
                f->changed = true;
        }
}

void peer_cache_learn(PeerCache *f, const Node *node, const PeerRecord *peer_record,
                      SharedSummary *summary) {
        const Roster *roster = &f->spec->roster;
        size_t index = (size_t) (node - roster->nodes);

        if (!f->presence)
                allocate(f);

        if (peer_record->presence != PRESENCE_UP)
                summary = NULL;
        if (summary)
                summary->users++;
        peer_cache_release_summary(f, TAKE(f->summaries[index], summary));
        f->states[index] = (uint8_t) peer_record->state;

        /* This node's own endpoints are observed directly. */
        if (node == f->spec->self)
                return;

        f->changed |= TAKE(f->presence[index], (uint8_t) peer_record->presence) != peer_record->presence;
        FOREACH(endpoint, roster->endpoints + node->first_endpoint, node->n_endpoints)
                if (endpoint_is_open(roster, endpoint))
                        learn_endpoint(f, peer_record_apply(peer_record, roster, endpoint));
}

void peer_cache_doubt(PeerCache *f) {
        for (uint32_t i = 0; i < f->peers.n_presence; i++) {
                f->changed |= TAKE(f->presence[i], PRESENCE_UNKNOWN) != PRESENCE_UNKNOWN;
                peer_cache_release_summary(f, TAKE_PTR(f->summaries[i]));
        }
}

void peer_cache_restore(PeerCache *f) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const Roster *roster = &f->spec->roster;
        const Peers *old = peers_load(roster, arena);

        if (!old)
                return;

        allocate(f);
        FOREACH(endpoint, roster->endpoints, roster->n_endpoints)
                learn_endpoint(f, peers_endpoint(old, roster, endpoint));
}

void peer_cache_reset(PeerCache *f, const Spec *spec) {
        peer_cache_doubt(f);
        free(f->presence);
        free(f->addresses);
        free(f->ports);
        free(f->states);
        free(f->summaries);
        *f = (PeerCache){ .spec = spec, .changed = true };
}
