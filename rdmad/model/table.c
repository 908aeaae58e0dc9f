/* SPDX-License-Identifier: MIT */

#include "model/table.h"

bool node_filter_passes(const NodeFilter *filter, const Roster *roster, const Node *node) {
        return (!filter->role || node_has_role(roster, node, filter->role)) &&
               (filter->network < 0 || node_endpoint(roster, node, (size_t) filter->network));
}

const Rail *table_rail(const Table *table, const char *network) {
        FOREACH(rail, table->rails, table->n_rails)
                if (strcaseeq(rail->at.network->name, network))
                        return rail;
        return NULL;
}

static json_t *endpoint_to_json(const Table *table, const Node *node, const Endpoint *endpoint) {
        const char *network = roster_string(table->roster, table->roster->networks[endpoint->network].name);
        const Rail *rail = node == table->self ? table_rail(table, network) : NULL;
        Address gid = rail && rail->at.gid ? rail->at.gid->gid : endpoint_gid(table->roster, endpoint);
        json_t *json = json_object();

        json_put(json, "network", json_text(network));
        json_put(json, "address", json_address(rail ? &rail->at.address.address : &endpoint->address));
        json_put(json, "gid", json_gid(&gid));

        /* The node's own endpoints also say where they are: device, port, GID index. */
        if (rail) {
                _cleanup_json_ json_t *local = rail_to_json(rail);

                json_object_del(local, "name");
                json_object_update_missing(json, local);
        }
        return json;
}

static json_t *labels_to_json(const char *packed) {
        json_t *labels = json_object();
        const char *key = NULL;

        PACKED_FOREACH(item, packed)
                if (key)
                        json_put(labels, TAKE_PTR(key), json_text(item));
                else
                        key = item;
        return labels;
}

json_t *table_node_to_json(const Table *table, const Node *node, const NodeFilter *filter) {
        const Roster *roster = table->roster;
        json_t *json = json_object(), *roles = json_array(), *endpoints = json_array();

        PACKED_FOREACH(role, roster_string(roster, node->roles))
                json_push(roles, json_text(role));
        for (uint32_t i = node->first_endpoint; i < node->first_endpoint + node->n_endpoints; i++)
                if (!filter || filter->network < 0 || filter->network == roster->endpoints[i].network)
                        json_push(endpoints, endpoint_to_json(table, node, &roster->endpoints[i]));

        json_put(json, "id", json_integer(node->id));
        json_put(json, "name", json_text(roster_string(roster, node->name)));
        json_put(json, "roles", roles);
        json_put(json, "labels", labels_to_json(roster_string(roster, node->labels)));
        json_put(json, "host", json_text(node->host ? roster_string(roster, node->host) : NULL));
        json_put(json, "state", json_text(node == table->self ? "up" : "unknown"));
        json_put(json, "endpoints", endpoints);
        return json;
}
