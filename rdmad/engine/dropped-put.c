/* SPDX-License-Identifier: MIT */

#include "base/clock.h"
#include "base/log.h"
#include "engine/dropped.h"
#include "plan/loss.h"

/* Duplicate address detection takes two seconds at most, unless someone has made it longer. */
#define DETECTION_PATIENCE (5 * USEC_PER_SEC)
/* A fast link can take a minute to train. */
#define DUE_FOR (2 * USEC_PER_MINUTE)
/* A casualty is kept for two commits: the apply that lost it, and the one that could roll that back. */
#define COMMITS_KEPT 2

typedef enum Fate {
        FATE_WAIT,
        FATE_TRY,
        FATE_FORGET,
} Fate;

/* A bond may have a member's MAC only while it has the member. */
static bool is_mac_of_another(const Belonging *b, const Link *bond, const Host *host) {
        return FIND(link, host->links, host->n_links,
                    !link->parent && !link_is_bond(link) && !streq(link->master, bond->name) &&
                            streq(link->permanent_mac ?: link->mac, b->value));
}

static bool is_too_early(const Belonging *b, const Host *host, bool steps_remain) {
        const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;

        /* An IPv6 address with a lifetime or a peer gets its routes only if the link is up by then. */
        if (is_ipv6_address(b) && link && !link->up)
                return steps_remain || b->valid_until >= 0 ||
                       b->address.length == address_bits(&b->address.address);
        return steps_remain && b->type != BELONGING_MTU && (b->type != BELONGING_ADDRESS || b->follows);
}

static Fate judge_by_host(const Casualty *c, const Plan *plan, const Host *host, Arena *arena) {
        const Belonging *b = &c->what;
        const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;
        const Link *parent = link ? link->parent_link : NULL;

        if (b->valid_until >= 0 && b->valid_until <= (int64_t) (now() / USEC_PER_SEC))
                return FATE_FORGET;
        if (c->noted_only || (b->links.n > 0 && !link && (b->links.n == 1 || !host->links_omitted) &&
                              b->type != BELONGING_ROUTE))
                return c->commits >= COMMITS_KEPT ? FATE_FORGET : FATE_WAIT;
        if (b->type != BELONGING_ADDRESS && belonging_kind(b) &&
            plan_find_setting(plan, belonging_kind(b), belonging_target(b)))
                return FATE_WAIT;

        const char *masters = belonging_masters(b, host, NULL, arena);
        if (c->masters && !streq(c->masters, masters) && !streq(c->first_masters, masters))
                return FATE_WAIT;

        if (link && ((b->type == BELONGING_MTU && parent && parent->mtu < text_number(b->value)) ||
                     (endswith(b->name, "/mtu") && (link->mtu <= text_number(b->value) ||
                                                    (link->up && !link->carrier && !c->had_no_carrier))) ||
                     (b->type == BELONGING_UP && parent && !parent->up) ||
                     (b->type == BELONGING_MAC && is_mac_of_another(b, link, host)) ||
                     (b->type >= BELONGING_NEXT_HOP && !link->up)))
                return FATE_WAIT;
        return FATE_TRY;
}

/* Anything unknown in the casualty's place is newer state, and stays. */
static Fate judge_by_place(const Casualty *c, const Place *place, const Plan *plan, Arena *arena,
                           bool *ret_replace) {
        const Belonging *b = &c->what;
        bool has_default = b->type >= BELONGING_MAC && b->type <= BELONGING_UP;

        if (place->filled)
                return FATE_WAIT;
        if (place_holds(place, b, arena))
                return place->awaited ? FATE_WAIT : FATE_FORGET;

        FOREACH(holder, place->holders, place->n_holders) {
                const char *hash = belonging_hash(*holder, arena);

                if (strings_contain(&place->remnants, hash) || (has_default && c->remnants.n == 0))
                        *ret_replace = true;
                else if (strings_contain(&c->siblings, hash))
                        continue;
                else if (place->awaited || (b->type == BELONGING_ADDRESS &&
                                            ledger_find(plan->ledger, &address_kind, belonging_target(b))))
                        return FATE_WAIT;
                else {
                        log_info("Leaving %s as it is: it has been set anew.", b->name);
                        return FATE_FORGET;
                }
        }
        return FATE_TRY;
}

static bool is_detecting_duplicates(const Host *host) {
        FOREACH(link, host->links, host->n_links)
                if (link->in_scope && link->carrier)
                        FOREACH(entry, link->addresses, link->n_addresses)
                                if (entry->state == ADDRESS_TENTATIVE && !link_address_is_automatic(entry))
                                        return true;
        return false;
}

/* Tries to put the casualty back, and returns what has become of it. */
static Fate try_casualty(const Casualty *c, Place *place, const Plan *plan, Arena *arena, bool last_try) {
        bool replace = false;
        Fate fate = judge_by_place(c, place, plan, arena, &replace);
        Error error;

        if (fate == FATE_TRY && belonging_put(&c->what, replace, &error) >= 0) {
                log_info("Put back %s.", c->what.name);
                place->filled = true;
                return FATE_FORGET;
        }
        if (fate == FATE_TRY && last_try)
                log_info("The kernel does not take %s back: %s", c->what.name, error.message);

        place->awaited = place->awaited || fate != FATE_FORGET;
        return fate;
}

/* A stage is tried only once nothing more can be put back in the earlier ones. */
typedef enum Stage {
        STAGE_LINKS,
        STAGE_ON_LINKS,
        STAGE_DEFAULT_ROUTES, /* behind a rule, one can hide the gateway of another route */
        N_STAGES,
} Stage;

static Stage stage_of(const Belonging *b) {
        return b->type < BELONGING_ADDRESS                            ? STAGE_LINKS
               : b->type == BELONGING_ROUTE && strstr(b->name, "/0 ") ? STAGE_DEFAULT_ROUTES
                                                                      : STAGE_ON_LINKS;
}

/* Finds a Place for each Casualty that is to be tried. */
static int list_places_to_try(const Dropped *d, const Fate *fates, Map *places, Error *error) {
        Casualty *tries = NULL;
        size_t n_tries = 0;
        int r;

        for (size_t i = 0; i < d->n_lost; i++)
                if (fates[i] == FATE_TRY)
                        *ARENA_APPEND(places->arena, tries, n_tries) = d->lost[i];
        r = places_list(tries, n_tries, places, error);

        FOREACH(c, d->lost, d->n_lost) {
                Place *place = map_get(places, c->what.name);

                if (place)
                        FOREACH(hash, c->remnants.items, c->remnants.n)
                                strings_add(places->arena, &place->remnants, *hash);
        }
        return r;
}

/* Putting back can drop state too: a new MAC flushes a link's neighbours, and going down drops more. */
static int expect_side_effects(Dropped *d, const Fate *fates, const Plan *plan, const Host *host,
                               Error *error) {
        _cleanup_free_ unsigned *losses = xcalloc(host->n_links + 1, sizeof(unsigned));
        bool any = false;

        for (size_t i = 0; i < d->n_lost; i++) {
                const Belonging *b = &d->lost[i].what;
                bool shakes = b->type == BELONGING_MASTER || b->type == BELONGING_MAC ||
                              (b->type == BELONGING_UP && streq(b->value, "down"));

                if (shakes && fates[i] == FATE_TRY)
                        FOREACH(link, host->links, host->n_links)
                                if (link_rests_on(link, host_link(host, belonging_target(b)))) {
                                        losses[link - host->links] = LOSS_DETAILS;
                                        any = true;
                                }
        }
        return any ? dropped_expect_losses(d, losses, plan, host, error) : 0;
}

/* Forgets what a put-back has replaced, which would otherwise count as a loss itself. */
static void forget_replaced(Dropped *d, const Map *places) {
        size_t n_kept = 0;

        FOREACH(c, d->exposed, d->n_exposed) {
                const Place *place = map_get(places, c->what.name);

                if (!place || !place->filled)
                        d->exposed[n_kept++] = *c;
        }
        d->n_exposed = n_kept;
}

PutBack dropped_put_back(Dropped *d, const Plan *plan, const Host *host, bool steps_remain) {
        if (!d->due || d->n_lost == 0)
                return PUT_BACK_NOTHING;

        _cleanup_(arena_freep) Arena *arena = arena_new();
        Fate *fates = arena_alloc(arena, d->n_lost * sizeof(Fate));
        bool last_try = !steps_remain && now() > d->changed_at + DUE_FOR;
        PutBack result = PUT_BACK_NOTHING;
        Map places = { .arena = arena };
        size_t n_kept = 0;
        Error error;

        for (size_t i = 0; i < d->n_lost; i++)
                fates[i] = is_too_early(&d->lost[i].what, host, steps_remain)
                                   ? FATE_WAIT
                                   : judge_by_host(&d->lost[i], plan, host, arena);

        if (expect_side_effects(d, fates, plan, host, &error) < 0)
                log_warning("%s", error.message);
        if (list_places_to_try(d, fates, &places, &error) < 0) {
                log_warning("%s", error.message);
                return PUT_BACK_NOTHING;
        }

        for (Stage stage = 0; stage < N_STAGES && result != PUT_BACK_SOME; stage++)
                for (size_t i = 0; i < d->n_lost; i++) {
                        if (fates[i] != FATE_TRY || stage_of(&d->lost[i].what) != stage)
                                continue;

                        Place *place = map_get(&places, d->lost[i].what.name);
                        fates[i] = try_casualty(&d->lost[i], place, plan, arena, last_try);

                        /* A route's source must have passed duplicate address detection first. */
                        if (place->filled)
                                result = PUT_BACK_SOME;
                        else if (fates[i] == FATE_TRY && now() < d->changed_at + DETECTION_PATIENCE &&
                                 is_detecting_duplicates(host))
                                result = MAX(result, PUT_BACK_SOON);
                }

        forget_replaced(d, &places);
        for (size_t i = 0; i < d->n_lost; i++)
                if (fates[i] != FATE_FORGET)
                        d->lost[n_kept++] = d->lost[i];

        bool changed = n_kept < d->n_lost || last_try;
        d->n_lost = n_kept;
        d->due = !last_try || result != PUT_BACK_NOTHING;
        if (changed && dropped_save(d, &error) < 0)
                log_debug("%s", error.message);
        return result;
}
