/* SPDX-License-Identifier: MIT */

/* (address, eth0/192.0.2.1) → 192.0.2.1/24, and (address-fault, eth0/192.0.2.1) → none */

#include <linux/ip.h>
#include <linux/rtnetlink.h>

#include "host/link.h"
#include "host/route.h"
#include "plan/loss.h"

#define DUPLICATE "duplicate"
#define NO_ROUTE "no route"
#define IPV6_SUBNET_METRIC 256

static const char *address_target(const Attachment *at, Arena *arena) {
        return arena_printf(arena, "%s/%s", at->netdev, ADDRESS_TEXT(&at->address.address));
}

static void address_want(Wants *w, const Attachment *at) {
        if (at->network->addressing == ADDRESSING_STATIC)
                want(w, at, address_target(at, w->arena), arena_strdup(w->arena, PREFIX_TEXT(&at->address)));
}

static const LinkAddress *find_address(const Link *link, const char *target) {
        Address address;

        return !link || address_parse(target_split(target).rest, &address) < 0
                       ? NULL
                       : link_address(link, &address);
}

static Reading address_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        const LinkAddress *found = find_address(link, target);
        return reading_on_link(link, found ? arena_strdup(arena, PREFIX_TEXT(&found->prefix)) : NONE);
}

static bool is_to_come_up(const Link *link, const Plan *plan) {
        const LedgerEntry *entry = ledger_find(plan->ledger, &link_kind, link->name);

        return plan_find_setting(plan, &link_kind, link->name) || (entry && streq(entry->found, "up"));
}

static void address_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = target_link(host, step->target);

        if (!streq(step->from, NONE))
                step_affect_target(step, plan, EFFECT_ADDRESS);

        /* An IPv6 address with a lifetime gets the route to its subnet only on a link that is up. */
        if (strchr(step->to, ':') && !step->setting && link && !link->up && is_to_come_up(link, plan))
                step_wait(step, plan, "%s is down", link->name);

        /* A new VLAN has the MTU of its parent, and gets its own only once that has been raised. */
        if (strchr(step->to, ':') && link && link->mtu < IPV6_MTU_MIN && link->parent &&
            !step_follow(step, plan, &mtu_kind, link->name))
                (void) step_follow(step, plan, &mtu_kind, link->parent);
}

/* The route to the address's subnet, as the kernel would make it. */
static Route subnet_route(const Prefix *own) {
        bool ipv4 = address_is_ipv4(&own->address);

        return (Route){ .destination = prefix_masked(&own->address, own->length),
                        .source = ipv4 ? own->address : (Address){},
                        .table = RT_TABLE_MAIN,
                        .metric = ipv4 ? 0 : IPV6_SUBNET_METRIC,
                        .protocol = RTPROT_KERNEL };
}

/* Without promote_secondaries, deleting the first IPv4 address of a subnet deletes the later ones. */
static int delete_address(const Link *link, const Prefix *old, bool spare_others, Error *error) {
        bool promote = spare_others && !link->promotes_secondaries;
        int r;

        r = promote ? link_set_ipv4_option(link->ifindex, IPV4_DEVCONF_PROMOTE_SECONDARIES, 1, error) : 0;
        if (r < 0)
                return r;

        r = link_delete_address(link->ifindex, old, error);
        if (promote)
                (void) link_set_ipv4_option(link->ifindex, IPV4_DEVCONF_PROMOTE_SECONDARIES, 0, NULL);

        /* Removes the route that fault_set() gave a later address of a subnet, which the kernel may
         * leave. */
        Route repaired = subnet_route(old);
        if (r >= 0 && spare_others && address_is_ipv4(&old->address))
                (void) route_delete(&repaired, link->ifindex, NULL);
        return r;
}

/* An unbound socket sends from a subnet's first address. This removes the others, to be put back after
 * it. */
static int make_first(const Link *link, const Prefix *prefix, Error *error) {
        int r = 0;

        FOREACH(other, link->addresses, link->n_addresses)
                if (r >= 0 && !prefix_equal(&other->prefix, prefix) &&
                    prefixes_share_subnet(&other->prefix, prefix))
                        r = delete_address(link, &other->prefix, true, error);
        return r;
}

static int change_address(const Link *link, Attempt *attempt) {
        const LinkAddress *old = find_address(link, attempt->target);
        Error *error = &attempt->error;
        Prefix prefix;
        int r;

        r = old ? delete_address(link, &old->prefix, link_shares_subnet(link, &old->prefix), error) : 0;
        if (r < 0 || prefix_parse(attempt->to, &prefix) < 0)
                return r;

        if (!attempt->original || belonging_put(attempt->original, false, error) < 0)
                r = link_add_address(link->ifindex, &prefix, error);
        return r >= 0 && attempt->goes_first ? make_first(link, &prefix, error) : r;
}

static void address_finish(const Host *host, Attempt *attempts, size_t n) {
        FOREACH(attempt, attempts, n)
                attempt->result = change_address(target_link(host, attempt->target), attempt);
}

const Kind address_kind = {
        .name = "address",
        .flags = KIND_ON_LINK,
        .disturbs = DISTURBS_ASSESSED,
        .want_for = address_want,
        .get = address_get,
        .assess = address_assess,
        .finish = address_finish,
};

static const char *find_fault(const Link *link, const LinkAddress *found) {
        if (found->state == ADDRESS_DUPLICATE)
                return DUPLICATE;

        /* The routes of a VRF's link are in a table of its own, which is not rdmad's to mend. */
        return found->lacks_route && !found->routeless && !link->master ? NO_ROUTE : NONE;
}

static void fault_want(Wants *w, const Attachment *at) {
        const char *target = address_target(at, w->arena);
        const Setting *address = plan_find_setting(w->plan, &address_kind, target);

        if (address && streq(address->reading.value, address->value))
                want(w, at, target, NONE);
}

static Reading fault_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);
        const LinkAddress *found = find_address(link, target);

        return found ? reading_on_link(link, find_fault(link, found))
                     : reading_unavailable(arena, "there is no such address");
}

static void fault_assess(Step *step, const Plan *plan, const Host *host) {
        step->recurs = streq(step->from, DUPLICATE);
}

/* The kernel tests an address for duplicates only when it is added. */
static int fault_set(const Host *host, const char *target, const char *value, Error *error) {
        const Link *link = target_link(host, target);
        const LinkAddress *found = find_address(link, target);
        const Prefix *own = &found->prefix;
        Route route = subnet_route(own);
        int r;

        if (found->state != ADDRESS_DUPLICATE)
                return route_append(&route, link->ifindex, error);

        r = link_delete_address(link->ifindex, own, error);
        return r < 0 ? r : link_add_address(link->ifindex, own, error);
}

const Kind address_fault_kind = {
        .name = "address-fault",
        .flags = KIND_ON_LINK | KIND_ONE_WAY,
        .disturbs = DISTURBS_NOTHING,
        .want_for = fault_want,
        .get = fault_get,
        .assess = fault_assess,
        .set = fault_set,
};
