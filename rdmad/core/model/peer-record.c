/* SPDX-License-Identifier: MIT */

#include "model/peer-record.h"
#include "model/record.h"

#define LID_UNICAST_MAX 0xbfff
#define GID_MULTICAST 0xff

static const Field endpoint_fields[] = {
        FIELD(PeerEndpoint, network, NAME),
        FIELD(PeerEndpoint, address, ADDRESS),
        FIELD(PeerEndpoint, gid, GID),
        FIELD(PeerEndpoint, lid, I32),
        {},
};

static const Field peer_record_fields[] = {
        FIELD_WORD(PeerRecord, state, state_words),
        FIELD_LIST_OF(PeerRecord, endpoints, endpoint_fields),
        {},
};

static bool is_infiniband(const Roster *roster, const Endpoint *endpoint) {
        return roster->networks[endpoint->network].link == LINK_INFINIBAND;
}

bool endpoint_is_open(const Roster *roster, const Endpoint *endpoint) {
        return endpoint->addressing == ADDRESSING_AUTO || is_infiniband(roster, endpoint);
}

static const PeerEndpoint *peer_record_find(const PeerRecord *peer_record, const char *network) {
        return FIND(endpoint, peer_record->endpoints, peer_record->n_endpoints,
                    strcaseeq(endpoint->network, network));
}

/* A learned address has to pass the same tests as one that the file gives. */
static const char *find_host_fault(const Address *address, const NetworkSpec *network) {
        Address first, last;

        prefix_host_range(&(Prefix){ *address, network->prefix }, &first, &last);
        if (memcmp(address, &first, sizeof(first)) < 0)
                return "its address is the network address";
        if (memcmp(address, &last, sizeof(last)) > 0)
                return "its address is the broadcast address";

        /* On a link for two, this node's gateway may well be the peer. */
        bool has_crowd = address_bits(address) - network->prefix > 2;
        return has_crowd && address_equal(address, &network->gateway) ? "its address is the gateway's"
                                                                      : NULL;
}

static const char *find_address_fault(const Address *address, const Spec *spec, const Endpoint *endpoint) {
        const NetworkSpec *network = &spec->networks[endpoint->network];

        if (!address_is_set(address) || address_equal(address, &endpoint->address))
                return NULL;
        if (endpoint->addressing != ADDRESSING_AUTO)
                return "its address is not the one in the file";
        if (!prefix_contains(&network->subnet, address))
                return "its address is outside the subnet";
        if (roster_find_address(&spec->roster, address))
                return "its address is one that the file gives out";
        return find_host_fault(address, network);
}

static bool lacks_guid(const Address *gid) {
        Prefix subnet = prefix_masked(gid, 64);

        return address_is_set(gid) && address_equal(gid, &subnet.address);
}

static const char *find_fault(const PeerEndpoint *peer_record, const Spec *spec, const Endpoint *endpoint) {
        if (!is_infiniband(&spec->roster, endpoint) &&
            (address_is_set(&peer_record->gid) || peer_record->lid != -1))
                return "only InfiniBand has a GID or a LID to tell";
        if (peer_record->gid.bytes[0] == GID_MULTICAST || address_is_ipv4(&peer_record->gid) ||
            lacks_guid(&peer_record->gid))
                return "its GID is not that of a port";
        if (peer_record->lid < -1 || peer_record->lid == 0 || peer_record->lid > LID_UNICAST_MAX)
                return "its LID is not that of a port";
        return find_address_fault(&peer_record->address, spec, endpoint);
}

int peer_record_check(const PeerRecord *peer_record, const Spec *spec, const Node *node, Error *error) {
        const Roster *roster = &spec->roster;

        if (peer_record->presence > PRESENCE_DOWN || peer_record->state > STATE_FAILED)
                return error_set(error, -EBADMSG, "there is no such state");

        FOREACH(item, peer_record->endpoints, peer_record->n_endpoints) {
                int network = roster_find_network(roster, item->network);
                const Endpoint *endpoint = network < 0 ? NULL
                                                       : node_endpoint(roster, node, (size_t) network);

                if (!endpoint)
                        return error_set(error, -EBADMSG, "it names a network that the node is not on");

                const char *fault = peer_record_find(peer_record, item->network) != item
                                            ? "it is there twice"
                                            : find_fault(item, spec, endpoint);
                if (fault)
                        return error_set(error, -EBADMSG, "%s: %s",
                                         roster_network_name(roster, endpoint->network), fault);
        }
        return 0;
}

Learned peer_record_apply(const PeerRecord *peer_record, const Roster *roster, const Endpoint *endpoint) {
        const PeerEndpoint *item = peer_record_find(peer_record,
                                                    roster_network_name(roster, endpoint->network));
        Learned learned = peers_endpoint(NULL, roster, endpoint);

        if (!item || peer_record->presence != PRESENCE_UP)
                return learned;

        learned.lid = item->lid;
        if (endpoint->addressing == ADDRESSING_AUTO)
                learned.address = item->address;
        if (!address_is_set(&learned.gid))
                learned.gid = item->gid;
        return learned;
}

static PeerEndpoint describe_endpoint(const Roster *roster, const Endpoint *endpoint, const Attachment *at) {
        PeerEndpoint peer_record = { .network = roster_network_name(roster, endpoint->network), .lid = -1 };

        if (endpoint->addressing == ADDRESSING_AUTO)
                peer_record.address = at->address.address;
        if (!is_infiniband(roster, endpoint))
                return peer_record;

        if (at->gid)
                peer_record.gid = at->gid->gid;
        if (at->port && at->port->lid > 0 && at->port->lid <= LID_UNICAST_MAX)
                peer_record.lid = at->port->lid;
        return peer_record;
}

char *peer_record_format(const Table *table, State state, const Summary *summary) {
        const Roster *roster = table->roster;
        PeerEndpoint endpoints[NETWORKS_MAX];
        PeerRecord peer_record = { .state = state, .endpoints = endpoints };
        Summary nameless = *summary;

        FOREACH(endpoint, roster->endpoints + table->self->first_endpoint, table->self->n_endpoints) {
                const NetworkStatus *status = table_status(table,
                                                           roster_network_name(roster, endpoint->network));

                if (status && endpoint_is_open(roster, endpoint))
                        endpoints[peer_record.n_endpoints++] = describe_endpoint(roster, endpoint,
                                                                                 &status->at);
        }
        nameless.node = NULL;

        _cleanup_json_ json_t *first = record_to_versioned_json(peer_record_fields, &peer_record,
                                                                PEER_RECORD_VERSION);
        _cleanup_json_ json_t *second = summary_to_json(&nameless);
        _cleanup_free_ char *first_line = must_have(json_dumps(first, JSON_COMPACT));
        _cleanup_free_ char *second_line = must_have(json_dumps(second, JSON_COMPACT));
        return xasprintf("%s\n%s", first_line, second_line);
}

int peer_record_from_json(const json_t *json, Arena *arena, PeerRecord *ret, Error *error) {
        json_int_t version = json_get_number(json, "version");
        PeerRecord peer_record = { .presence = PRESENCE_UP };
        int r;

        if (version < 1 || !json_get_text(json, "state"))
                return error_set(error, -EBADMSG, "it lacks a version or a state");
        if (version > PEER_RECORD_VERSION)
                return error_set(error, -EPROTONOSUPPORT, "version %lld needs a newer rdmad",
                                 (long long) version);

        r = record_from_json(peer_record_fields, json, arena, &peer_record, error);
        if (r >= 0)
                *ret = peer_record;
        return r;
}
