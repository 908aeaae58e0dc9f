/* SPDX-License-Identifier: MIT */

#include "model/claim.h"
#include "model/record.h"

#define LID_UNICAST_MAX 0xbfff
#define GID_MULTICAST 0xff

static const Field endpoint_fields[] = {
        FIELD(EndpointClaim, network, NAME),
        FIELD(EndpointClaim, address, ADDRESS),
        FIELD(EndpointClaim, gid, GID),
        FIELD(EndpointClaim, lid, I32),
        {},
};

static const Field claim_fields[] = {
        FIELD_WORD(Claim, state, state_words),
        FIELD_LIST_OF(Claim, endpoints, endpoint_fields),
        {},
};

static bool is_infiniband(const Roster *roster, const Endpoint *endpoint) {
        return roster->networks[endpoint->network].link == LINK_INFINIBAND;
}

static const char *network_name(const Roster *roster, const Endpoint *endpoint) {
        return roster_string(roster, roster->networks[endpoint->network].name);
}

bool endpoint_is_open(const Roster *roster, const Endpoint *endpoint) {
        return endpoint->addressing == ADDRESSING_AUTO || is_infiniband(roster, endpoint);
}

static const EndpointClaim *claim_find(const Claim *claim, const char *network) {
        FOREACH(endpoint, claim->endpoints, claim->n_endpoints)
                if (strcaseeq(endpoint->network, network))
                        return endpoint;
        return NULL;
}

/* As for an address that the file gives. */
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

static const char *find_fault(const EndpointClaim *claim, const Spec *spec, const Endpoint *endpoint) {
        if (!is_infiniband(&spec->roster, endpoint) && (address_is_set(&claim->gid) || claim->lid != -1))
                return "only InfiniBand has a GID or a LID to tell";
        if (claim->gid.bytes[0] == GID_MULTICAST || address_is_ipv4(&claim->gid) || lacks_guid(&claim->gid))
                return "its GID is not that of a port";
        if (claim->lid < -1 || claim->lid == 0 || claim->lid > LID_UNICAST_MAX)
                return "its LID is not that of a port";
        return find_address_fault(&claim->address, spec, endpoint);
}

int claim_check(const Claim *claim, const Spec *spec, const Node *node, Error *error) {
        const Roster *roster = &spec->roster;

        if (claim->presence > PRESENCE_DOWN || claim->state > STATE_FAILED)
                return error_set(error, -EBADMSG, "there is no such state");

        FOREACH(item, claim->endpoints, claim->n_endpoints) {
                int network = roster_find_network(roster, item->network);
                const Endpoint *endpoint = network < 0 ? NULL
                                                       : node_endpoint(roster, node, (size_t) network);

                if (!endpoint)
                        return error_set(error, -EBADMSG, "it names a network that the node is not on");

                const char *fault = claim_find(claim, item->network) != item
                                            ? "it is there twice"
                                            : find_fault(item, spec, endpoint);
                if (fault)
                        return error_set(error, -EBADMSG, "%s: %s", network_name(roster, endpoint), fault);
        }
        return 0;
}

Learned claim_apply(const Claim *claim, const Roster *roster, const Endpoint *endpoint) {
        const EndpointClaim *item = claim_find(claim, network_name(roster, endpoint));
        Learned learned = peers_endpoint(NULL, roster, endpoint);

        if (!item || claim->presence != PRESENCE_UP)
                return learned;

        learned.lid = item->lid;
        if (endpoint->addressing == ADDRESSING_AUTO)
                learned.address = item->address;
        if (!address_is_set(&learned.gid))
                learned.gid = item->gid;
        return learned;
}

static EndpointClaim describe_endpoint(const Roster *roster, const Endpoint *endpoint,
                                       const Attachment *at) {
        EndpointClaim claim = { .network = network_name(roster, endpoint), .lid = -1 };

        if (endpoint->addressing == ADDRESSING_AUTO)
                claim.address = at->address.address;
        if (!is_infiniband(roster, endpoint))
                return claim;

        if (at->gid)
                claim.gid = at->gid->gid;
        if (at->port && at->port->lid > 0 && at->port->lid <= LID_UNICAST_MAX)
                claim.lid = at->port->lid;
        return claim;
}

char *record_format(const Table *table, State state, const Summary *summary) {
        const Roster *roster = table->roster;
        EndpointClaim endpoints[NETWORKS_MAX];
        Claim claim = { .state = state, .endpoints = endpoints };
        Summary nameless = *summary;

        FOREACH(endpoint, roster->endpoints + table->self->first_endpoint, table->self->n_endpoints) {
                const Rail *rail = table_rail(table, network_name(roster, endpoint));

                if (rail && endpoint_is_open(roster, endpoint))
                        endpoints[claim.n_endpoints++] = describe_endpoint(roster, endpoint, &rail->at);
        }
        nameless.node = NULL;

        _cleanup_json_ json_t *first = record_to_versioned_json(claim_fields, &claim, RECORD_VERSION);
        _cleanup_json_ json_t *second = summary_to_json(&nameless);
        _cleanup_free_ char *first_line = must_have(json_dumps(first, JSON_COMPACT));
        _cleanup_free_ char *second_line = must_have(json_dumps(second, JSON_COMPACT));
        return xasprintf("%s\n%s", first_line, second_line);
}

int claim_from_json(const json_t *json, Arena *arena, Claim *ret, Error *error) {
        json_int_t version = json_integer_value(json_object_get(json, "version"));
        Claim claim = { .presence = PRESENCE_UP };
        int r;

        if (version < 1 || !json_get_text(json, "state"))
                return error_set(error, -EBADMSG, "it lacks a version or a state");
        if (version > RECORD_VERSION)
                return error_set(error, -EPROTONOSUPPORT, "version %lld needs a newer rdmad",
                                 (long long) version);

        r = record_from_json(claim_fields, json, arena, &claim, error);
        if (r >= 0)
                *ret = claim;
        return r;
}
