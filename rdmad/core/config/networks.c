/* SPDX-License-Identifier: MIT */

#include "config/networks.h"
#include "base/ascii.h"
#include "config/plain.h"
#include "config/port.h"
#include "config/tuning.h"

#define MTU_MIN_IPV4 68
#define MTU_MIN_IPV6 1280
#define MTU_MAX_ETHERNET 65535
#define MTU_MAX_IPOIB 65520

static bool read_subnet(Reader *reader, const Value *value, Prefix *ret) {
        if (value->type != VALUE_STRING || prefix_parse(value->string, ret) < 0)
                return reader_fail_expected(reader, value,
                                            "a subnet such as \"192.0.2.0/24\" or \"2001:db8::/64\"");

        Prefix masked = prefix_masked(&ret->address, ret->length);
        if (!prefix_equal(ret, &masked))
                return reader_fail(reader, value, "%s has host bits set; did you mean \"%s\"?",
                                   PREFIX_TEXT(ret), PREFIX_TEXT(&masked));
        if (ret->length == 0)
                return reader_fail(reader, value,
                                   "%s is a default route, which rdmad never adds; name the subnet itself",
                                   PREFIX_TEXT(ret));
        return true;
}

static bool check_family(Reader *reader, const Value *value, const NetworkSpec *network,
                         const Address *address) {
        if (address_family(address) == address_family(&network->subnet.address))
                return true;

        return reader_fail(reader, value, "\"%s\" and the subnet %s are not of the same IP version",
                           EXCERPT(value->string), PREFIX_TEXT(&network->subnet));
}

static void read_routes(Reader *reader, const Value *list, NetworkSpec *network) {
        network->routes = NULL;
        network->n_routes = 0;
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        VALUE_FOREACH(entry, list) {
                Prefix route = {};

                if (!read_subnet(reader, entry, &route) ||
                    !check_family(reader, entry, network, &route.address))
                        return;

                bool repeated = FIND(other, network->routes, network->n_routes, prefix_equal(other, &route));
                if (!repeated)
                        *ARENA_APPEND(reader->arena, network->routes, network->n_routes) = route;
        }
}

static GatewayRule read_gateway(Reader *reader, const Value *value, NetworkSpec *network) {
        const Words *rules = WORDS(NULL, "peer", "first", "last");
        const char *s = read_string(reader, value);

        network->gateway = (Address){};
        if (!s || !strpbrk(s, ".:"))
                return (GatewayRule) read_word(reader, value, rules, GATEWAY_NONE);

        if (address_parse(s, &network->gateway) < 0)
                reader_fail_expected(reader, value, "an address, \"peer\", \"first\" or \"last\"");
        else
                check_family(reader, value, network, &network->gateway);
        return GATEWAY_GIVEN;
}

static const char *read_soft(Reader *reader, const Value *value, LinkType link) {
        static const char *const drivers[] = { [LINK_ROCE] = "rxe", [LINK_IWARP] = "siw" };
        int made = read_word(reader, value, &(Words){ drivers, ELEMENTSOF(drivers) }, (int) link);

        if (made != (int) link)
                reader_fail(reader, value, "soft = \"%s\" needs link = \"%s\"", drivers[made],
                            word_of(&link_type_words, made));
        return drivers[made];
}

static uint32_t read_mtu(Reader *reader, const Value *value, const NetworkSpec *network) {
        bool ipv6 = network->has_subnet && !address_is_ipv4(&network->subnet.address);
        int32_t max = network->link == LINK_INFINIBAND ? MTU_MAX_IPOIB : MTU_MAX_ETHERNET;

        return (uint32_t) read_integer(reader, value, ipv6 ? MTU_MIN_IPV6 : MTU_MIN_IPV4, max, 0);
}

static void network_set(Reader *reader, Network *network, const Key *key, const Value *value) {
        NetworkSpec *n = &network->spec;

        if (key->type == KEY_PORT)
                n->port = read_port(reader, value);
        else if (key->type == KEY_SOFT)
                n->soft = read_soft(reader, value, n->link);
        else if (key->type == KEY_MTU)
                n->mtu = read_mtu(reader, value, n);
        else if (key->type == KEY_PREFIX)
                n->prefix = (uint8_t) read_integer(reader, value, 1, address_bits(&n->subnet.address), 0);
        else if (key->type == KEY_GATEWAY)
                network->gateway_rule = read_gateway(reader, value, n);
        else if (key->type == KEY_ROUTES)
                read_routes(reader, value, n);
        else if (key->size > 0)
                key_set(key, n, read_number(reader, key, value));
        else if (key->type < KEY_OTHER)
                (void) read_plain(reader, key, value); /* network_complete() keeps the last one */
}

/* An override changes a group member by member. */
static void network_apply(Reader *reader, Network *network, const Key *parent, const Value *group,
                          bool is_override) {
        const NetworkSpec *n = &network->spec;

        VALUE_FOREACH(value, group) {
                const Key *key = key_find_in(network_keys, parent, value->key);

                if (!key)
                        continue;

                network->given[key - network_keys] = value;
                if (is_override && key->cluster_wide)
                        reader_fail(
                                reader, value,
                                "an override cannot change a network's \"%s\", which the whole cluster relies on",
                                value->key);
                else if (key->links != 0 && !(key->links & 1U << n->link))
                        reader_fail(reader, value,
                                    "\"%s\" does not apply to network \"%s\", whose link is \"%s\"",
                                    value->key, n->name, word_of(&link_type_words, n->link));
                else if (key->needs_subnet && !n->has_subnet)
                        reader_fail(reader, value, "\"%s\" needs a \"subnet\" in network \"%s\"", value->key,
                                    n->name);
                else if (key->type != KEY_GROUP)
                        network_set(reader, network, key, value);
                else if (read_key_group(reader, network_keys, key, value))
                        network_apply(reader, network, key, value, is_override);
        }
}

void network_override(Reader *reader, Network *network, const Value *group) {
        if (read_key_group(reader, network_keys, NULL, group))
                network_apply(reader, network, NULL, group, true);
}

static bool read_network(Reader *reader, const Value *group, Network *network) {
        NetworkSpec *n = &network->spec;

        if (!read_key_group(reader, network_keys, NULL, group))
                return false;

        *n = network_new(read_name(reader, read_required(reader, group, "name")), LINK_ROCE);
        n->link = (LinkType) read_word(reader, value_member(group, "link"), &link_type_words, LINK_ROCE);

        /* Only InfiniBand can do without IP. */
        const Value *subnet = n->link == LINK_INFINIBAND ? value_member(group, "subnet")
                                                         : read_required(reader, group, "subnet");
        n->has_subnet = subnet && read_subnet(reader, subnet, &n->subnet);
        n->prefix = n->subnet.length;

        if (!reader->failed)
                network_apply(reader, network, NULL, group, false);
        return !reader->failed;
}

bool read_networks(Reader *reader, const Value *list, Networks *ret) {
        *ret = (Networks){ .by_name = { .arena = reader->arena, .any_case = true } };
        if (!read_list(reader, list, NETWORKS_MAX))
                return !reader->failed;

        ret->items = arena_alloc(reader->arena, value_length(list) * sizeof(Network));

        VALUE_FOREACH(entry, list) {
                Network *network = &ret->items[ret->n++];

                if (!read_network(reader, entry, network))
                        return false;

                const Network *first = map_add(&ret->by_name, network->spec.name, network);
                if (first)
                        return reader_fail_duplicate(reader, "network", network->spec.name,
                                                     network_given(network, "name"),
                                                     network_given(first, "name"));
        }
        return true;
}

int networks_resolve(Reader *reader, const Networks *networks, const char *name, Location at) {
        const Network *found = map_get(&networks->by_name, name);
        const char *names[NETWORKS_MAX];

        if (found)
                return (int) (found - networks->items);

        for (size_t i = 0; i < networks->n; i++)
                names[i] = networks->items[i].spec.name;

        reader_fail_unknown(reader, at, "network", (Nearest){ .typed = name },
                            &(Words){ names, networks->n });
        return -ENOENT;
}

static bool network_check_routing(Reader *reader, const Network *network) {
        const Value *gateway = network_given(network, "gateway");
        const NetworkSpec *n = &network->spec;
        int host_bits = address_bits(&n->subnet.address) - n->prefix;

        if (!gateway && n->n_routes > 0)
                return reader_fail(reader, network_given(network, "routes"),
                                   "\"routes\" needs a \"gateway\"");
        if (!gateway && n->prefix > n->subnet.length && n->manage == MANAGE_ALL)
                return reader_fail(
                        reader, network_given(network, "prefix"),
                        "with prefix = %u, the rest of %s cannot be reached without a \"gateway\"",
                        n->prefix, PREFIX_TEXT(&n->subnet));
        if (gateway && n->roce == ROCE_V1)
                return reader_fail(reader, gateway, "RoCE v1 cannot cross a gateway; use roce = \"v2\"");
        if (gateway && network->gateway_rule == GATEWAY_PEER && host_bits != 1 && host_bits != 2)
                return reader_fail(reader, gateway, "gateway = \"peer\" needs a prefix of %d or %d, not %u",
                                   n->prefix + host_bits - 1, n->prefix + host_bits - 2, n->prefix);
        return true;
}

bool network_complete(Reader *reader, Network *network) {
        NetworkSpec *n = &network->spec;

        if (n->soft && n->roce == ROCE_V1)
                return reader_fail(reader, network_given(network, "roce"), "rxe speaks only RoCE v2");
        for (const Key *key = network_keys; key->name; key++)
                if (key->type < KEY_OTHER && key->size == 0 && network->given[key - network_keys])
                        *ARENA_APPEND(reader->arena, n->values, n->n_values) = (NamedValue){
                                key->name, read_plain(reader, key, network->given[key - network_keys])
                        };
        if (reader->failed || !network_complete_tuning(reader, network))
                return false;

        if (n->priority >= 0 && n->dscp < 0)
                return reader_fail(reader, network_given(network, "priority"),
                                   "\"priority\" needs the \"dscp\" that maps to it");
        if (n->takeover && n->manage != MANAGE_ALL)
                return reader_fail(reader, network_given(network, "takeover"),
                                   "\"takeover\" needs manage = true, or no tool would set the link up");

        if (n->priority < 0 && n->dscp >= 0 && n->pfc >= 0)
                n->priority = n->dscp / 8;

        return network_check_routing(reader, network);
}
