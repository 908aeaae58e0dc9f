/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "bringup/dropped.h"
#include "bringup/loss.h"

/* The kernel reacts to a lost carrier within a second. */
#define CARRIER_GRACE (2 * USEC_PER_SEC)
/* Duplicate address detection takes two seconds at most, unless someone has made it longer. */
#define DETECTION_PATIENCE (5 * USEC_PER_SEC)
/* A fast link can take a minute to train. */
#define DUE_FOR (2 * USEC_PER_MINUTE)
/* The apply that lost it, and the one that could roll that back. */
#define COMMITS_KEPT 2

/* What is there now under one name. */
typedef struct Place {
        const Belonging **holders;
        size_t n_holders;
        Strings remnants; /* what any of rdmad's steps has made of it */
        bool awaited;     /* by a Casualty that comes earlier */
        bool filled;      /* since it was listed */
} Place;

static const char *hash_of(const Belonging *b, Arena *arena) {
        uint64_t hash = hash_bytes(HASH_INIT, b->value, strlen(b->value));

        FOREACH(link, b->links.items, b->links.n)
                hash = hash_bytes(hash, *link, strlen(*link) + 1);
        return arena_printf(arena, "%016" PRIx64, hash);
}

static void ask_for(BelongingQuery *query, Map *places, const Belonging *b) {
        query->shallow = query->shallow && b->type < BELONGING_ADDRESS;
        (void) map_add(places, b->name, ARENA_NEW(places->arena, Place));
        FOREACH(link, b->links.items, b->links.n)
                strings_add(places->arena, &query->links, *link);
        if (b->type == BELONGING_CHILD)
                strings_add(places->arena, &query->links, belonging_target(b));
        if (b->type == BELONGING_SYSCTL)
                strings_add(places->arena, &query->sysctls, belonging_target(b));
}

/* Gives a Place for the name of each Casualty. */
static int list_places(const Casualty *casualties, size_t n, Map *places, Error *error) {
        BelongingQuery query = { .names = places, .shallow = true };
        Belongings found;
        int r;

        FOREACH(c, casualties, n)
                ask_for(&query, places, &c->what);
        r = n > 0 ? belongings_list(&query, places->arena, &found, error) : 0;
        if (r < 0 || n == 0)
                return r;

        FOREACH(b, found.items, found.n_items) {
                Place *place = map_get(places, b->name);

                *ARENA_APPEND(places->arena, place->holders, place->n_holders) = b;
        }
        return 0;
}

static bool place_holds(const Place *place, const Belonging *b, Arena *arena) {
        FOREACH(holder, place->holders, place->n_holders)
                if (streq(hash_of(*holder, arena), hash_of(b, arena)))
                        return true;
        return false;
}

/* With a ledger, those from before rdmad's steps. */
static const char *masters_of(const Belonging *b, const Host *host, const Ledger *ledger, Arena *arena) {
        const char *text = "";

        FOREACH(name, b->links.items, b->links.n) {
                const LedgerEntry *entry = ledger ? ledger_find(ledger, &member_kind, *name) : NULL;
                const Link *link = host_link(host, *name);
                const char *master = entry ? entry->found : link ? link->master : NULL;

                if (master && !streq(master, NONE))
                        text = arena_printf(arena, "%s %s/%s", text, *name, master);
        }
        return text;
}

/* The kind that has a setting of the same name, if any. */
static const Kind *kind_of(const Belonging *b) {
        return b->type == BELONGING_MASTER    ? &member_kind
               : b->type == BELONGING_MTU     ? &mtu_kind
               : b->type == BELONGING_UP      ? &link_kind
               : b->type == BELONGING_ADDRESS ? &address_kind
                                              : NULL;
}

typedef enum Owner {
        OWNER_OTHERS,
        OWNER_RDMAD_FIRST, /* an address of ours, which others follow in its subnet */
        OWNER_NO_MATTER,
} Owner;

static Owner find_owner(const Belonging *b, unsigned losses, const Plan *plan, const Host *host) {
        const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;
        Route route = b->route;
        bool others;

        if (losses == LOSS_IPV6_MTU && b->type != BELONGING_SYSCTL)
                return OWNER_NO_MATTER;

        switch (b->type) {
        case BELONGING_CHILD:
                others = !child_is_ours(plan, belonging_target(b));
                break;
        case BELONGING_MASTER:
                others = losses & LOSS_MASTER;
                break;
        case BELONGING_MTU:
                others = losses & LOSS_MTU;
                break;
        case BELONGING_UP:
                others = (losses & (LOSS_MASTER | LOSS_LINK)) || (link && link->vlan >= 0);
                break;
        case BELONGING_ADDRESS:
                if (link && address_is_ours(plan, link, &b->address))
                        return !b->follows && link_shares_subnet(link, &b->address) ? OWNER_RDMAD_FIRST
                                                                                    : OWNER_NO_MATTER;
                return b->automatic ? OWNER_NO_MATTER : OWNER_OTHERS;
        case BELONGING_ROUTE:
                route.netdev = link ? link->name : "";
                others = !route_is_ours(plan, &route);
                break;
        default:
                others = true;
        }

        bool in_ledger = kind_of(b) && ledger_find(plan->ledger, kind_of(b), belonging_target(b));
        return others && !b->automatic && !in_ledger ? OWNER_OTHERS : OWNER_NO_MATTER;
}

static unsigned batch_loss(const Batch *batch, const Plan *plan, const Host *host, const Link *link) {
        unsigned losses = 0;

        FOREACH(attempt, batch->attempts, batch->n_attempts) {
                const Step *step = plan_find_step(plan, attempt->kind, attempt->target);

                if (step->affects.n > 0 || step->disturbs.n > 0)
                        losses |= step_loss(step, plan, host, link);
                if (attempt->goes_first && target_link(host, attempt->target) == link)
                        losses |= LOSS_DETAILS;
                /* An empty bond takes the MAC of the member that joins it. */
                if (attempt->kind == &member_kind && streq(attempt->to, link->name))
                        losses |= LOSS_DETAILS;
                if (attempt->kind == &link_kind &&
                    link_rests_on(host, link, host_link(host, attempt->target)))
                        losses |= LOSS_IPV6_MTU;
        }
        return losses;
}

static void expose_link(BelongingQuery *query, const Link *link, unsigned losses, const Kind *kind,
                        Arena *arena) {
        query->shallow = query->shallow && losses == LOSS_IPV6_MTU;
        strings_add(arena, &query->links, link->name);
        strings_add(arena, &query->sysctls, arena_printf(arena, "ipv6/conf/%s/mtu", link->name));
        if (losses & LOSS_SYSCTLS)
                link_list_own_sysctls(link->name, arena, &query->sysctls);

        FOREACH(entry, link->addresses, link->n_addresses) {
                strings_add(arena, &query->sources,
                            arena_strdup(arena, ADDRESS_TEXT(&entry->prefix.address)));

                /* An address step sets it for a moment, in which the daemon could be killed. */
                if (kind == &address_kind && link_shares_subnet(link, &entry->prefix))
                        strings_add(arena, &query->sysctls,
                                    arena_printf(arena, "ipv4/conf/%s/promote_secondaries", link->name));
        }
}

static int note_siblings(Casualty *casualties, size_t n, Arena *arena, Error *error) {
        Map places = { .arena = arena };
        int r;

        r = list_places(casualties, n, &places, error);
        FOREACH(c, casualties, r < 0 ? 0 : n) {
                const Place *place = map_get(&places, c->what.name);

                FOREACH(holder, place->holders, place->n_holders > 1 ? place->n_holders : 0)
                        strings_add(arena, &c->siblings, hash_of(*holder, arena));
        }
        return r;
}

/* `losses` has those of each of the host's links. `kind` is that of the steps, or NULL for a put-back. */
static int expose(Dropped *d, const unsigned *losses, const Kind *kind, const Plan *plan, const Host *host,
                  Error *error) {
        BelongingQuery query = { .shallow = true };
        Belongings found = {};
        Map known = { .arena = d->arena };
        size_t n_earlier = d->n_exposed;
        int r;

        for (size_t i = 0; i < host->n_links; i++)
                if (losses[i] != 0)
                        expose_link(&query, &host->links[i], losses[i], kind, d->arena);
        r = query.links.n > 0 ? belongings_list(&query, d->arena, &found, error) : 0;
        if (r < 0)
                return r;

        FOREACH(c, d->exposed, d->n_exposed)
                (void) map_add(&known, hash_of(&c->what, d->arena), c);

        FOREACH(b, found.items, found.n_items) {
                const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;
                Owner owner = find_owner(b, link ? losses[link - host->links] : 0, plan, host);

                if (owner == OWNER_NO_MATTER || (!kind && b->type < BELONGING_ADDRESS) ||
                    (b->needs_carrier && map_get(&known, hash_of(b, d->arena))))
                        continue;

                *ARENA_APPEND(d->arena, d->exposed, d->n_exposed) = (Casualty){
                        .what = *b,
                        .masters = b->type == BELONGING_MASTER ? NULL : masters_of(b, host, NULL, d->arena),
                        .first_masters = masters_of(b, host, plan->ledger, d->arena),
                        .noted_only = owner == OWNER_RDMAD_FIRST,
                };
        }
        return d->n_exposed > n_earlier
                       ? note_siblings(&d->exposed[n_earlier], d->n_exposed - n_earlier, d->arena, error)
                       : 0;
}

int dropped_expect(Dropped *d, const Batch *batch, const Plan *plan, const Host *host, Error *error) {
        _cleanup_free_ unsigned *losses = xcalloc(host->n_links + 1, sizeof(unsigned));
        int r;

        for (size_t i = 0; i < host->n_links; i++)
                losses[i] = batch_loss(batch, plan, host, &host->links[i]);
        d->due = true;
        d->changed_at = now();

        r = dropped_take_stock(d, error);
        if (r >= 0)
                r = expose(d, losses, batch->attempts->kind, plan, host, error);
        return r < 0 ? r : dropped_save(d, error);
}

/* Whether the kernel could have made this of it. It thins out a route or a group, and alters a value. */
static bool could_be_remnant(const Belonging *holder, const Belonging *b) {
        FOREACH(way, holder->ways.items, holder->ways.n)
                if (!strings_contain(&b->ways, *way))
                        return false;

        return holder->ways.n > 0 || (b->type >= BELONGING_MAC && b->type <= BELONGING_UP);
}

int dropped_take_stock(Dropped *d, Error *error) {
        Map places = { .arena = d->arena };
        Dropped next = {};
        int r;

        if (d->n_exposed == 0)
                return 0;

        r = list_places(d->exposed, d->n_exposed, &places, error);
        if (r < 0)
                return r;

        FOREACH(c, d->exposed, d->n_exposed) {
                const Place *place = map_get(&places, c->what.name);

                if (place_holds(place, &c->what, d->arena)) {
                        if (c->what.needs_carrier && now() < d->changed_at + CARRIER_GRACE)
                                *ARENA_APPEND(d->arena, next.exposed, next.n_exposed) = *c;
                        continue;
                }

                FOREACH(holder, place->holders, place->n_holders)
                        if (could_be_remnant(*holder, &c->what) &&
                            !strings_contain(&c->siblings, hash_of(*holder, d->arena)))
                                strings_add(d->arena, &c->remnants, hash_of(*holder, d->arena));
                if (!c->noted_only)
                        log_info("The kernel has dropped or changed %s, which is kept to be put back.",
                                 c->what.name);
                *ARENA_APPEND(d->arena, next.lost, next.n_lost) = *c;
        }
        FOREACH(c, d->lost, d->n_lost)
                *ARENA_APPEND(d->arena, next.lost, next.n_lost) = *c;

        d->exposed = next.exposed;
        d->n_exposed = next.n_exposed;
        d->lost = next.lost;
        d->n_lost = next.n_lost;

        /* The file still has them as exposed, which comes to the same. */
        if (dropped_save(d, error) < 0)
                log_debug("%s", error->message);
        return 0;
}

void dropped_count_commit(Dropped *d) {
        FOREACH(c, d->lost, d->n_lost)
                c->commits++;
}

const Belonging *dropped_find_address(const Dropped *d, const char *target, const char *value) {
        FOREACH(c, d->lost, d->n_lost)
                if (c->what.type == BELONGING_ADDRESS && streq(belonging_target(&c->what), target) &&
                    streq(PREFIX_TEXT(&c->what.address), value))
                        return &c->what;
        return NULL;
}

typedef enum Fate {
        FATE_WAIT,
        FATE_TRY,
        FATE_FORGET,
} Fate;

/* A bond may have a member's MAC only while it has the member. */
static bool is_mac_of_another(const Belonging *b, const Link *bond, const Host *host) {
        FOREACH(link, host->links, host->n_links)
                if (!link->parent && !streq(link->kind, "bond") && !streq(link->master, bond->name) &&
                    streq(link->permanent_mac ?: link->mac, b->value))
                        return true;
        return false;
}

static bool is_too_early(const Belonging *b, const Host *host, bool steps_remain) {
        const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;

        /* One with a lifetime gets the route of its subnet only if the link is up by then. */
        if (is_ipv6_address(b) && link && !link->up)
                return steps_remain || b->valid_until >= 0;
        return steps_remain && b->type != BELONGING_MTU && (b->type != BELONGING_ADDRESS || b->follows);
}

static Fate judge_by_host(const Casualty *c, const Plan *plan, const Host *host, Arena *arena) {
        const Belonging *b = &c->what;
        const Link *link = b->links.n > 0 ? host_link(host, b->links.items[0]) : NULL;
        const Link *parent = link ? host_link(host, link->parent) : NULL;

        if (b->valid_until >= 0 && b->valid_until <= (int64_t) (now() / USEC_PER_SEC))
                return FATE_FORGET;
        if (c->noted_only || (b->links.n > 0 && !link && (b->links.n == 1 || !host->links_omitted) &&
                              b->type != BELONGING_ROUTE))
                return c->commits >= COMMITS_KEPT ? FATE_FORGET : FATE_WAIT;
        if (b->type != BELONGING_ADDRESS && kind_of(b) &&
            plan_find_setting(plan, kind_of(b), belonging_target(b)))
                return FATE_WAIT;

        const char *masters = masters_of(b, host, NULL, arena);
        if (c->masters && !streq(c->masters, masters) && !streq(c->first_masters, masters))
                return FATE_WAIT;

        if (link && ((b->type == BELONGING_MTU && parent && parent->mtu < text_number(b->value)) ||
                     (endswith(b->name, "/mtu") &&
                      (link->mtu <= text_number(b->value) || (link->up && !link->carrier))) ||
                     (b->type == BELONGING_UP && parent && !parent->up) ||
                     (b->type == BELONGING_MAC && is_mac_of_another(b, link, host)) ||
                     (b->type >= BELONGING_NEXT_HOP && !link->up)))
                return FATE_WAIT;
        return FATE_TRY;
}

/* Anything unknown in its place is newer, and stays. */
static Fate judge_by_place(const Casualty *c, const Place *place, const Plan *plan, Arena *arena,
                           bool *ret_replace) {
        const Belonging *b = &c->what;
        bool has_default = b->type >= BELONGING_MAC && b->type <= BELONGING_UP;

        if (place->filled)
                return FATE_WAIT;
        if (place_holds(place, b, arena))
                return place->awaited ? FATE_WAIT : FATE_FORGET;

        FOREACH(holder, place->holders, place->n_holders) {
                const char *hash = hash_of(*holder, arena);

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
                FOREACH(entry, link->addresses, link->in_scope && link->carrier ? link->n_addresses : 0)
                        if (entry->state == ADDRESS_TENTATIVE && !link_address_is_automatic(entry))
                                return true;
        return false;
}

/* Says what has become of it. */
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

/* A stage is tried only once nothing more comes back in those before it. */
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

/* Gives a Place for each Casualty that is to be tried. */
static int list_places_to_try(const Dropped *d, const Fate *fates, Map *places, Error *error) {
        Casualty *tries = NULL;
        size_t n_tries = 0;
        int r;

        for (size_t i = 0; i < d->n_lost; i++)
                if (fates[i] == FATE_TRY)
                        *ARENA_APPEND(places->arena, tries, n_tries) = d->lost[i];
        r = list_places(tries, n_tries, places, error);

        FOREACH(c, d->lost, d->n_lost) {
                Place *place = map_get(places, c->what.name);

                FOREACH(hash, c->remnants.items, place ? c->remnants.n : 0)
                        strings_add(places->arena, &place->remnants, *hash);
        }
        return r;
}

/* A new MAC costs a link its neighbours, and going down costs it more. */
static int expect_side_effects(Dropped *d, const Fate *fates, const Plan *plan, const Host *host,
                               Error *error) {
        _cleanup_free_ unsigned *losses = xcalloc(host->n_links + 1, sizeof(unsigned));
        bool any = false;

        for (size_t i = 0; i < d->n_lost; i++) {
                const Belonging *b = &d->lost[i].what;
                bool shakes = b->type == BELONGING_MASTER || b->type == BELONGING_MAC ||
                              (b->type == BELONGING_UP && streq(b->value, "down"));

                FOREACH(link, host->links, shakes && fates[i] == FATE_TRY ? host->n_links : 0)
                        if (link_rests_on(host, link, host_link(host, belonging_target(b)))) {
                                losses[link - host->links] = LOSS_DETAILS;
                                any = true;
                        }
        }
        return any ? expose(d, losses, NULL, plan, host, error) ?: dropped_save(d, error) : 0;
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

                        /* A route's source has to be an address that has passed that test. */
                        if (place->filled)
                                result = PUT_BACK_SOME;
                        else if (fates[i] == FATE_TRY && now() < d->changed_at + DETECTION_PATIENCE &&
                                 is_detecting_duplicates(host))
                                result = MAX(result, PUT_BACK_SOON);
                }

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
