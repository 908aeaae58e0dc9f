/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "engine/casualty.h"

const char *belonging_hash(const Belonging *b, Arena *arena) {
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

int places_list(const Casualty *casualties, size_t n, Map *places, Error *error) {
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

bool place_holds(const Place *place, const Belonging *b, Arena *arena) {
        return FIND(holder, place->holders, place->n_holders,
                    streq(belonging_hash(*holder, arena), belonging_hash(b, arena)));
}

const char *belonging_masters(const Belonging *b, const Host *host, const Ledger *ledger, Arena *arena) {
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

const Kind *belonging_kind(const Belonging *b) {
        return b->type == BELONGING_MASTER    ? &member_kind
               : b->type == BELONGING_MTU     ? &mtu_kind
               : b->type == BELONGING_UP      ? &link_kind
               : b->type == BELONGING_ADDRESS ? &address_kind
                                              : NULL;
}
