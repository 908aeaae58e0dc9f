/* SPDX-License-Identifier: MIT */

/* (address, eth0/192.0.2.1) → 192.0.2.1/24 */

#include "bringup/plan.h"
#include "host/link.h"

static void address_want(Wants *w, const Attachment *at) {
        if (at->network->addressing == ADDRESSING_STATIC)
                want(w, at, arena_printf(w->arena, "%s/%s", at->netdev, ADDRESS_TEXT(&at->address.address)),
                     arena_strdup(w->arena, PREFIX_TEXT(&at->address)));
}

static const LinkAddress *find_address(const Link *link, const char *target) {
        Address address;

        return address_parse(target_split(target).rest, &address) < 0 ? NULL : link_address(link, &address);
}

static Reading address_get(const Host *host, const char *target, Arena *arena) {
        const Link *link = target_link(host, target);

        if (!link)
                return reading_without_link(target, arena);

        const LinkAddress *found = find_address(link, target);
        return reading_on_link(link, found ? arena_strdup(arena, PREFIX_TEXT(&found->prefix)) : NONE);
}

/* Whether an attempt before `current` has changed it, so that the Host is out of date. */
static bool was_changed(const Link *link, const LinkAddress *address, const Attempt *attempts,
                        const Attempt *current) {
        FOREACH(earlier, attempts, current - attempts)
                if (earlier->result >= 0 && streq(target_split(earlier->target).head, link->name) &&
                    find_address(link, earlier->target) == address)
                        return true;
        return false;
}

/* The first IPv4 address of a subnet takes the later ones with it, and they may not be ours. */
static int delete_address(const Link *link, const LinkAddress *old, const Attempt *attempts,
                          Attempt *attempt) {
        int r = link_delete_address(link->ifindex, &old->prefix, &attempt->error);

        FOREACH(other, link->addresses, address_is_ipv4(&old->prefix.address) ? link->n_addresses : 0)
                if (r >= 0 && other > old && other->prefix.length == old->prefix.length &&
                    prefix_contains(&old->prefix, &other->prefix.address) &&
                    !was_changed(link, other, attempts, attempt))
                        r = link_add_address(link->ifindex, &other->prefix, &attempt->error);
        return r;
}

static void address_finish(const Host *host, Attempt *attempts, size_t n) {
        FOREACH(attempt, attempts, n) {
                const Link *link = target_link(host, attempt->target);
                const LinkAddress *old = find_address(link, attempt->target);
                Prefix prefix;

                attempt->result = old ? delete_address(link, old, attempts, attempt) : 0;
                if (attempt->result >= 0 && prefix_parse(attempt->to, &prefix) >= 0)
                        attempt->result = link_add_address(link->ifindex, &prefix, &attempt->error);
        }
}

const Kind address_kind = {
        .name = "address",
        .flags = KIND_ON_LINK,
        .want_for = address_want,
        .get = address_get,
        .assess = step_disturb_target_if_set,
        .finish = address_finish,
};
