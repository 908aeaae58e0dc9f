/* SPDX-License-Identifier: MIT */

/* Routes, and the source routing that makes a port answer for its own address alone.
 *
 * (route, eth0/10.0.0.0/13 metric 12345) → via 10.1.0.0     in the main table
 * (route, eth0/10.1.0.0/31 table 12345)  → direct           in the network's own
 * (rule, 10.1.0.1)                       → table 12345
 * (arp, eth0/arp_ignore)                 → 1 */

#include <linux/ip.h>
#include <linux/rtnetlink.h>

#include "host/link.h"
#include "host/route.h"
#include "plan/step.h"

#define TABLE_FIRST 10000U
#define TABLE_COUNT 20000U
#define RULE_PRIORITY 30000U /* before the main table, which is at 32766 */
#define DIRECT "direct"

/* The number comes from the name, so that it stays when networks are added or reordered. */
static uint32_t network_table(const Spec *spec, const NetworkSpec *network) {
        uint32_t tables[NETWORKS_MAX];

        for (size_t i = 0;; i++) {
                const char *name = spec->networks[i].name;

                tables[i] = TABLE_FIRST +
                            (uint32_t) (hash_bytes(HASH_INIT, name, strlen(name)) % TABLE_COUNT);
                for (size_t j = 0; j < i;)
                        j = tables[j] == tables[i] ? (tables[i]++, 0) : j + 1;
                if (&spec->networks[i] == network)
                        return tables[i];
        }
}

static bool needs_source_routing(const Wants *w, const Attachment *at) {
        if (!address_is_set(&at->address.address))
                return false;
        if (address_is_set(&at->network->gateway))
                return true;

        return FIND(other, w->plan->attachments, w->plan->n_attachments,
                    !streq(other->netdev, at->netdev) && address_is_set(&other->address.address) &&
                            prefix_overlaps(&other->address, &at->address));
}

static const char *next_hop_text(Arena *arena, const Address *gateway) {
        return address_is_set(gateway) ? arena_printf(arena, "via %s", ADDRESS_TEXT(gateway)) : DIRECT;
}

static void want_route(Wants *w, const Attachment *at, const Prefix *to, const char *where,
                       const Address *gateway) {
        Prefix destination = prefix_masked(&to->address, to->length);

        want(w, at,
             arena_printf(w->arena, "%s/%s %s %u", at->netdev, PREFIX_TEXT(&destination), where,
                          network_table(w->spec, at->network)),
             next_hop_text(w->arena, gateway));
}

/* Far routes go into the main table too, for unbound sockets. The metric keeps the rails apart. */
static void want_far_route(Wants *w, const Attachment *at, const Prefix *to) {
        if (needs_source_routing(w, at))
                want_route(w, at, to, "table", &at->network->gateway);
        if (to->length > 0)
                want_route(w, at, to, "metric", &at->network->gateway);
}

static void route_want(Wants *w, const Attachment *at) {
        const NetworkSpec *network = at->network;

        if (!address_is_set(&at->address.address))
                return;

        if (needs_source_routing(w, at))
                want_route(w, at, &at->address, "table", &(Address){});
        if (address_is_set(&network->gateway) && network->subnet.length < at->address.length)
                want_far_route(w, at, &network->subnet);
        FOREACH(destination, network->routes, network->n_routes)
                want_far_route(w, at, destination);
}

static Route route_from_target(const char *target) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings words = strings_split(arena, target_split(target).rest, " ");
        Route route = { .protocol = RTPROT_STATIC };

        if (words.n == 3 && prefix_parse(words.items[0], &route.destination) >= 0) {
                route.metric = text_number(words.items[2]);
                route.table = streq(words.items[1], "table") ? route.metric : RT_TABLE_MAIN;
        }
        return route;
}

static Reading route_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);
        Route key = route_from_target(target);

        if (!link)
                return reading_without_link(target, arena);

        key.netdev = link->name;
        const Route *route = host_route(host, &key);
        return reading_on_link(link, route ? next_hop_text(arena, &route->gateway) : NONE);
}

/* Whether the network with this table has its link and address, so that all its routes are known. */
static bool is_settled_table(const Plan *plan, uint32_t table) {
        FOREACH(at, plan->attachments, plan->n_attachments)
                if (network_table(plan->spec, at->network) == table)
                        return at->base && address_is_set(&at->address.address);
        return false;
}

static bool route_is_outdated(const Plan *plan, const Host *host, const char *target) {
        return is_settled_table(plan, route_from_target(target).metric);
}

static bool has_address_in(const Link *link, const Prefix *subnet) {
        return FIND(entry, link->addresses, link->n_addresses,
                    prefix_contains(subnet, &entry->prefix.address));
}

static void route_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = target_link(host, step->target);
        Route route = route_from_target(step->target);

        if (link && !link->up && !step_follow(step, plan, &link_kind, link->name))
                step_wait(step, plan, "%s is down", link->name);

        /* Nothing uses the route to a subnet that the link has left. */
        if (!link || !streq(step->from, DIRECT) || has_address_in(link, &route.destination))
                step_disturb_target_if_set(step, plan, host);
}

static int route_set(const Host *host, const char *target, const char *value, Error *error) {
        Route route = route_from_target(target);

        if (startswith(value, "via "))
                (void) address_parse(startswith(value, "via "), &route.gateway);

        return (streq(value, NONE) ? route_delete
                                   : route_replace)(&route, target_link(host, target)->ifindex, error);
}

const Kind route_kind = {
        .name = "route",
        .flags = KIND_ON_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = route_want,
        .get = route_get,
        .assess = route_assess,
        .is_outdated = route_is_outdated,
        .set = route_set,
};

static void rule_want(Wants *w, const Attachment *at) {
        const Link *link = host_link(w->host, at->netdev);
        bool refused = link && link->manager && !at->network->takeover;

        if (needs_source_routing(w, at) && !refused)
                want(w, at, arena_strdup(w->arena, ADDRESS_TEXT(&at->address.address)),
                     arena_printf(w->arena, "table %u", network_table(w->spec, at->network)));
}

static Prefix rule_source(const char *target) {
        Prefix source = {};

        (void) address_parse(target, &source.address);
        source.length = address_bits(&source.address);
        return source;
}

static const Rule *find_rule(const Host *host, const char *target) {
        Prefix source = rule_source(target);

        return FIND(rule, host->rules, host->n_rules,
                    rule->priority == RULE_PRIORITY && prefix_equal(&rule->source, &source));
}

static Reading rule_get(const Host *host, const char *target, Arena *arena) {
        const Rule *rule = find_rule(host, target);

        return (Reading){ .value = rule ? arena_printf(arena, "table %u", rule->table) : NONE };
}

static bool rule_is_outdated(const Plan *plan, const Host *host, const char *target) {
        const Rule *rule = find_rule(host, target);

        if (rule)
                FOREACH(link, host->links, host->n_links)
                        if (link_address(link, &rule->source.address))
                                return is_settled_table(plan, rule->table);
        return true;
}

static void rule_assess(Step *step, const Plan *plan, const Host *host) {
        Prefix source = rule_source(step->target);

        if (!streq(step->from, NONE))
                FOREACH(link, host->links, host->n_links)
                        if (link_address(link, &source.address))
                                step_disturb(step, plan, link->name);
}

static int rule_set(const Host *host, const char *target, const char *value, Error *error) {
        const Rule *old = find_rule(host, target);
        const char *table = startswith(value, "table ");
        int r;

        r = table ? rule_add(&(Rule){ rule_source(target), text_number(table), RULE_PRIORITY }, error) : 0;
        return r < 0 || !old ? r : rule_delete(old, error);
}

const Kind rule_kind = {
        .name = "rule",
        .disturbs = DISTURBS_ASSESSED,
        .want_for = rule_want,
        .get = rule_get,
        .assess = rule_assess,
        .is_outdated = rule_is_outdated,
        .set = rule_set,
};

static bool is_ipv4_rail(const Attachment *at) {
        return at->network->link != LINK_IP && at->netdev && address_is_ipv4(&at->address.address);
}

static bool arp_serves_routing(const Wants *w, const Attachment *at) {
        return needs_source_routing(w, at) && address_is_ipv4(&at->address.address);
}

/* Linux otherwise answers ARP for any of its addresses on any port that hears the request, whatever the
 * subnet, and peers learn the wrong MAC. */
static void arp_want(Wants *w, const Attachment *at) {
        const Link *link = host_link(w->host, at->netdev);
        bool routed = arp_serves_routing(w, at);
        bool one_of_several = is_ipv4_rail(at) &&
                              FIND(other, w->plan->attachments, w->plan->n_attachments,
                                   is_ipv4_rail(other) && !streq(other->netdev, at->netdev));

        if (at->network->manage != MANAGE_ALL || (!routed && !one_of_several))
                return;

        /* 2 is stricter still, and answers only senders in the link's own subnet. It can stay unless a
         * network on this link is routed. */
        bool keeps_2 = link && link->arp_ignore == 2 &&
                       !FIND(other, w->plan->attachments, w->plan->n_attachments,
                             streq(other->netdev, at->netdev) && arp_serves_routing(w, other));
        const NamedValue options[] = { { "arp_ignore", keeps_2 ? "2" : "1" }, { "arp_announce", "2" } };
        FOREACH(option, options, ELEMENTSOF(options))
                want(w, at, arena_printf(w->arena, "%s/%s", at->netdev, option->name), option->value)
                        ->is_precaution = !routed;
}

static Reading arp_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        int32_t value = endswith(target, "/arp_ignore") ? link->arp_ignore : link->arp_announce;
        return value < 0 ? reading_unavailable(arena, "%s has no IPv4", link->name)
                         : reading_on_link(link, number_text(arena, value));
}

static int arp_set(const Host *host, const char *target, const char *value, Error *error) {
        int option = endswith(target, "/arp_ignore") ? IPV4_DEVCONF_ARP_IGNORE : IPV4_DEVCONF_ARP_ANNOUNCE;

        return link_set_ipv4_option(target_link(host, target)->ifindex, option, text_number(value), error);
}

const Kind arp_kind = {
        .name = "arp",
        .flags = KIND_ON_LINK,
        .disturbs = DISTURBS_NOTHING,
        .want_for = arp_want,
        .get = arp_get,
        .set = arp_set,
};
