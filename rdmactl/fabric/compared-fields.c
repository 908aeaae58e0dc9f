/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <stdio.h>

#include "model/units.h"
#include "rdmactl/fabric/comparison.h"

#define NOT_SET "not set"

/* A compared field while its nodes are being counted. */
typedef struct Tally {
        const char *name, *network;
        Map by_value;
        Group **groups;
        size_t n_groups;
} Tally;

typedef struct Counter {
        Arena *arena;
        Map by_key;
        Tally **tallies;
        size_t n_tallies;
        const char *node, *network; /* whose facts are being counted */
} Counter;

static Tally *counter_find(Counter *c, const char *name) {
        char key[2 * SUMMARY_TEXT_MAX];

        (void) snprintf(key, sizeof(key), "%s %s", name, c->network ?: "");

        Tally *tally = map_get(&c->by_key, key);
        if (tally)
                return tally;

        tally = ARENA_NEW(c->arena, Tally);
        *tally = (Tally){ .name = name, .network = c->network, .by_value.arena = c->arena };
        (void) map_add(&c->by_key, arena_strdup(c->arena, key), tally);
        return *APPEND(c, tallies) = tally;
}

static void count(Counter *c, const char *name, const char *value) {
        Tally *tally = counter_find(c, name);
        Group *group = map_get(&tally->by_value, value ?: "");

        if (!group) {
                group = ARENA_NEW(c->arena, Group);
                group->value = isempty(value) ? NULL : arena_strdup(c->arena, value);
                (void) map_add(&tally->by_value, group->value ?: "", group);
                *ARENA_APPEND(c->arena, tally->groups, tally->n_groups) = group;
        }
        *LIST_APPEND(c->arena, &group->nodes) = c->node;
}

static void count_number(Counter *c, const char *name, int32_t number, const char *otherwise) {
        char text[16];

        (void) snprintf(text, sizeof(text), "%" PRId32, number);
        count(c, name, number >= 0 ? text : otherwise);
}

static void count_size(Counter *c, const char *name, int64_t bytes, const char *otherwise) {
        if (bytes == INT64_MAX)
                count(c, name, "unlimited");
        else
                count(c, name, bytes >= 0 ? SIZE_TEXT((uint64_t) bytes) : otherwise);
}

static void count_summary(Counter *c, const Summary *summary) {
        c->network = NULL;
        count(c, "configuration", summary->configuration);
        count(c, "table", summary->table);
        count(c, "kernel", summary->kernel);
        count(c, "rdma-core", summary->rdma_core);
        count_size(c, "memlock", summary->memlock, NOT_SET);
        count_size(c, "hugepages", summary->hugepages, NULL);

        FOREACH(network, summary->networks, summary->n_networks) {
                c->network = network->name;
                count_number(c, "mtu", network->mtu, NULL);
                count_number(c, "link-mtu", network->link_mtu, NULL);
                count(c, "roce", word_of(&roce_version_words, network->roce));
                count(c, "gid-types", network->gid_types);
                count_number(c, "traffic-class", network->traffic_class, NOT_SET);
                count(c, "firmware", network->firmware);
                count(c, "speed", network->speed > 0 ? SPEED_TEXT(network->speed) : NULL);
        }
}

static int compare_groups(const void *x, const void *y) {
        const Group *a = x, *b = y;

        if (!a->value || !b->value)
                return !a->value - !b->value;
        if (a->nodes.n != b->nodes.n)
                return a->nodes.n > b->nodes.n ? -1 : 1;
        return strverscmp(a->nodes.items[0], b->nodes.items[0]);
}

static ComparedField tally_close(const Tally *tally, Arena *arena) {
        ComparedField field = { .name = tally->name,
                                .network = tally->network,
                                .n_groups = tally->n_groups };

        field.groups = arena_alloc(arena, field.n_groups * sizeof(Group));
        for (size_t i = 0; i < field.n_groups; i++)
                field.groups[i] = *tally->groups[i];
        qsort(field.groups, field.n_groups, sizeof(Group), compare_groups);

        field.differs = field.n_groups > 1 && field.groups[1].value;
        if (field.differs)
                FOREACH(group, field.groups, field.n_groups)
                        group->odd = group->value && group->nodes.n <= field.groups[1].nodes.n;
        return field;
}

ComparedFields comparison_fields(const Comparison *comparison) {
        Counter c = { .arena = comparison->arena,
                      .by_key = { .arena = comparison->arena, .any_case = true } };
        ComparedFields fields = {};

        FOREACH(member, comparison->members, comparison->n_members) {
                c.node = member->name;
                if (!member->why_missing)
                        count_summary(&c, &member->summary);
        }

        FOREACH(tally, c.tallies, c.n_tallies) {
                ComparedField field = tally_close(*tally, c.arena);

                if (field.groups[0].value)
                        *ARENA_APPEND(c.arena, fields.items, fields.n) = field;
        }
        return fields;
}

ComparedField comparison_missing(const Comparison *comparison) {
        Counter c = { .arena = comparison->arena, .by_key.arena = comparison->arena };

        FOREACH(member, comparison->members, comparison->n_members) {
                c.node = member->name;
                if (member->why_missing)
                        count(&c, "missing", member->why_missing);
        }
        return c.n_tallies > 0 ? tally_close(c.tallies[0], c.arena) : (ComparedField){};
}
