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

SharedSummary *peer_cache_share_summary(PeerCache *cache, const Summary *summary) {
        _cleanup_json_ json_t *json = summary_to_json(summary);
        _cleanup_free_ char *text = must_have(json_dumps(json, JSON_COMPACT));
        SharedSummary **found = tfind(&(SharedSummary){ .text = text }, &cache->summary_tree,
                                      compare_summaries);

        if (found) {
                (*found)->users++;
                return *found;
        }
        if (cache->summary_bytes >= SUMMARY_BYTES_MAX)
                return NULL;

        cache->summary_bytes += strlen(text);
        if (cache->summary_bytes >= SUMMARY_BYTES_MAX)
                log_warning("The nodes' different summaries take %s; further ones are not kept.",
                            SIZE_TEXT(SUMMARY_BYTES_MAX));

        SharedSummary *shared = xcalloc(1, sizeof(SharedSummary));
        *shared = (SharedSummary){ TAKE_PTR(text), 1 };
        (void) must_have(tsearch(shared, &cache->summary_tree, compare_summaries));
        return shared;
}

void peer_cache_release_summary(PeerCache *cache, SharedSummary *summary) {
        if (!summary || --summary->users > 0)
                return;

        (void) tdelete(summary, &cache->summary_tree, compare_summaries);
        cache->summary_bytes -= strlen(summary->text);
        free(summary->text);
        free(summary);
}

json_t *peer_cache_summary_to_json(const PeerCache *cache, const Node *node) {
        const Roster *roster = &cache->spec->roster;
        size_t index = (size_t) (node - roster->nodes);

        if (!cache->summaries || !cache->summaries[index])
                return NULL;

        json_t *json = must_have(json_loads(cache->summaries[index]->text, 0, NULL));
        json_put(json, "id", json_integer(node->id));
        json_put(json, "node", json_text(roster_string(roster, node->name)));
        json_put(json, "state", json_word(&state_words, cache->states[index]));
        return json;
}

/* Every endpoint that could need a place gets one now, so that the arrays stay in order. Pages of them that
 * are never touched take no memory. */
static void allocate(PeerCache *cache) {
        const Roster *roster = &cache->spec->roster;
        Peers *peers = &cache->peers;

        cache->states = xcalloc(roster->n_nodes, sizeof(uint8_t));
        cache->summaries = xcalloc(roster->n_nodes, sizeof(SharedSummary *));
        peers->presence = cache->presence = xcalloc(roster->n_nodes, sizeof(uint8_t));
        peers->addresses = cache->addresses = xreallocarray(NULL, roster->n_endpoints + 1,
                                                            sizeof(PeerAddress));
        peers->ports = cache->ports = xreallocarray(NULL, roster->n_endpoints + 1, sizeof(PeerPort));
        peers->n_presence = roster->n_nodes;

        for (uint32_t i = 0; i < roster->n_endpoints; i++) {
                const Endpoint *endpoint = &roster->endpoints[i];

                if (endpoint->addressing == ADDRESSING_AUTO)
                        cache->addresses[peers->n_addresses++] = (PeerAddress){ .endpoint = i };
                if (roster->networks[endpoint->network].link == LINK_INFINIBAND)
                        cache->ports[peers->n_ports++] = (PeerPort){ i, -1, endpoint_gid(roster, endpoint) };
        }
}

static void learn_endpoint(PeerCache *cache, Learned next) {
        PeerAddress *address = FIND_BY_ENDPOINT(cache->addresses, cache->peers.n_addresses, next.endpoint);
        PeerPort *port = FIND_BY_ENDPOINT(cache->ports, cache->peers.n_ports, next.endpoint);

        if (address && !address_equal(&address->address, &next.address)) {
                address->address = next.address;
                cache->changed = true;
        }
        if (port && (port->lid != next.lid || !address_equal(&port->gid, &next.gid))) {
                *port = (PeerPort){ next.endpoint, next.lid, next.gid };
                cache->changed = true;
        }
}

void peer_cache_learn(PeerCache *cache, const Node *node, const PeerRecord *peer_record,
                      SharedSummary *summary) {
        const Roster *roster = &cache->spec->roster;
        size_t index = (size_t) (node - roster->nodes);

        if (!cache->presence)
                allocate(cache);

        if (peer_record->presence != PRESENCE_UP)
                summary = NULL;
        if (summary)
                summary->users++;
        peer_cache_release_summary(cache, TAKE(cache->summaries[index], summary));
        cache->states[index] = (uint8_t) peer_record->state;

        /* This node's own endpoints are observed directly. */
        if (node == cache->spec->self)
                return;

        cache->changed |= TAKE(cache->presence[index], (uint8_t) peer_record->presence) !=
                          peer_record->presence;
        FOREACH(endpoint, roster->endpoints + node->first_endpoint, node->n_endpoints)
                if (endpoint_is_open(roster, endpoint))
                        learn_endpoint(cache, peer_record_apply(peer_record, roster, endpoint));
}

void peer_cache_doubt(PeerCache *cache) {
        for (uint32_t i = 0; i < cache->peers.n_presence; i++) {
                cache->changed |= TAKE(cache->presence[i], PRESENCE_UNKNOWN) != PRESENCE_UNKNOWN;
                peer_cache_release_summary(cache, TAKE_PTR(cache->summaries[i]));
        }
}

void peer_cache_restore(PeerCache *cache) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const Roster *roster = &cache->spec->roster;
        const Peers *old = peers_load(roster, arena);

        if (!old)
                return;

        allocate(cache);
        FOREACH(endpoint, roster->endpoints, roster->n_endpoints)
                learn_endpoint(cache, peers_endpoint(old, roster, endpoint));
}

void peer_cache_reset(PeerCache *cache, const Spec *spec) {
        peer_cache_doubt(cache);
        free(cache->presence);
        free(cache->addresses);
        free(cache->ports);
        free(cache->states);
        free(cache->summaries);
        *cache = (PeerCache){ .spec = spec, .changed = true };
}
