/* SPDX-License-Identifier: MIT */

#include "config/overrides.h"
#include "base/map.h"
#include "config/range.h"

typedef struct Role {
        uint32_t *nodes; /* indexes into the roster */
        size_t n_nodes;
} Role;

typedef struct Matcher {
        Reader *reader;
        const Roster *roster;
        Combination **combinations;
        Map roles; /* those that overrides name */
        uint64_t n_matches;
} Matcher;

static void matcher_index_roles(Matcher *m, const Value *list) {
        Arena *arena = m->reader->arena;

        VALUE_FOREACH(override, list) {
                const Value *role = value_member(value_member(override, "match"), "role");

                if (role && role->type == VALUE_STRING)
                        (void) map_add(&m->roles, role->string, ARENA_NEW(arena, Role));
        }

        for (uint32_t i = 0; m->roles.n > 0 && i < m->roster->n_nodes; i++)
                PACKED_FOREACH(name, roster_string(m->roster, m->roster->nodes[i].roles)) {
                        Role *role = map_get(&m->roles, name);

                        if (role)
                                *ARENA_APPEND(arena, role->nodes, role->n_nodes) = i;
                }
}

static bool matcher_count(Matcher *m, const Value *match, uint64_t count) {
        if (count > MATCHES_MAX - m->n_matches)
                return reader_fail(m->reader, match,
                                   "the overrides together name more nodes than the limit of %u",
                                   MATCHES_MAX);

        m->n_matches += count;
        return true;
}

static void matcher_add(Matcher *m, const Value *override, size_t node) {
        Combination *current = m->combinations[node];

        /* A range can name a node twice. */
        if (current->override == override)
                return;

        if (!current->extended || current->extended->override != override) {
                current->extended = ARENA_NEW(m->reader->arena, Combination);
                *current->extended = (Combination){ .override = override,
                                                    .before = current,
                                                    .length = current->length + 1 };
        }
        m->combinations[node] = current->extended;
}

static const Role *matcher_find_role(const Matcher *m, const Value *value) {
        Nearest nearest = { .typed = read_string(m->reader, value) };

        if (!nearest.typed)
                return NULL;

        const Role *role = map_get(&m->roles, nearest.typed);
        if (role->n_nodes > 0)
                return role;

        FOREACH(node, m->roster->nodes, m->roster->n_nodes)
                PACKED_FOREACH(name, roster_string(m->roster, node->roles))
                        nearest_offer(&nearest, name);

        reader_fail_unknown(m->reader, value->at, "role", nearest, NULL);
        return NULL;
}

static bool fail_unknown_node(const Matcher *m, const Value *value) {
        Nearest nearest = { .typed = value->string };

        FOREACH(node, m->roster->nodes, m->roster->n_nodes)
                nearest_offer(&nearest, roster_string(m->roster, node->name));

        return reader_fail_unknown(m->reader, value->at, "node", nearest, NULL);
}

/* A range may have gaps, so that retiring a node does not break the overrides around it. */
static bool match_by_name(Matcher *m, const Value *override, const Value *value, const char *role) {
        bool named = false, matched = false;
        RangeText name;
        Range names;

        if (!read_range(m->reader, value, &names) || !matcher_count(m, value, names.count))
                return false;

        for (uint64_t i = 0; i < names.count; i++) {
                range_next(&names, &name);

                const Node *node = roster_find_name(m->roster, name.text);
                named = named || node;
                if (node && (!role || node_has_role(m->roster, node, role))) {
                        matcher_add(m, override, (size_t) (node - m->roster->nodes));
                        matched = true;
                }
        }

        if (!named)
                return fail_unknown_node(m, value);
        return matched || reader_fail(m->reader, value, "no node of \"%s\" has the role \"%s\"",
                                      EXCERPT(names.pattern), role);
}

static bool match_override(Matcher *m, const Value *override) {
        const Value *match = read_required(m->reader, override, "match");
        const Value *name = value_member(match, "name"), *role_name = value_member(match, "role");

        if (!read_group(m->reader, match, WORDS("name", "role")))
                return false;
        if (!name && !role_name)
                return reader_fail(m->reader, match, "\"match\" needs \"name\" or \"role\"");
        if (!role_name)
                return match_by_name(m, override, name, NULL);

        const Role *role = matcher_find_role(m, role_name);
        if (!role)
                return false;
        if (name)
                return match_by_name(m, override, name, role_name->string);
        if (!matcher_count(m, match, role->n_nodes))
                return false;

        FOREACH(node, role->nodes, role->n_nodes)
                matcher_add(m, override, *node);
        return true;
}

Combination **overrides_match(Reader *reader, const Value *list, const Roster *roster) {
        Combination *none = ARENA_NEW(reader->arena, Combination);
        Matcher m = {
                .reader = reader,
                .roster = roster,
                .combinations = arena_alloc(reader->arena, roster->n_nodes * sizeof(Combination *)),
                .roles = { .arena = reader->arena, .any_case = true },
        };

        for (uint32_t i = 0; i < roster->n_nodes; i++)
                m.combinations[i] = none;

        matcher_index_roles(&m, list);
        VALUE_FOREACH(override, list)
                if (!match_override(&m, override))
                        return NULL;
        return m.combinations;
}
