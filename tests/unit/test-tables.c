/* SPDX-License-Identifier: MIT */

/* The tables of keys and kinds are complete, and the manual agrees with them. */

#include "base/file.h"
#include "host/attributes.h"
#include "plan/kind.h"
#include "unit.h"

#define MANUAL "docs/configuration.md"

/* The words in backquotes in the first column of the table under a heading, each with its row. */
static void read_table(Arena *arena, const char *heading, Strings *names, Map *rows) {
        const char *start = strstr(must_have(attribute_read(arena, ".", MANUAL)), heading);

        assert_non_null(start);
        start = must_have(strstr(start, "\n| `"));
        Strings lines = strings_split(
                arena, arena_strndup(arena, start, (size_t) (strstr(start, "\n\n") - start)), "\n");

        FOREACH(line, lines.items, lines.n) {
                Strings words = strings_split(arena, strings_split(arena, *line, "|").items[0], "`, ");

                FOREACH(word, words.items, words.n) {
                        strings_add(arena, names, *word);
                        (void) map_add(rows, *word, *line);
                }
        }
}

static void assert_row_has(const char *row, const char *text) {
        if (!strstr(row, text))
                fail_msg(MANUAL " lacks \"%s\" in: %s", text, row);
}

static const char *links_text(unsigned links, Arena *arena) {
        Strings names = {};

        for (LinkType link = LINK_ROCE; link <= LINK_IP; link++)
                if (links & 1U << link)
                        strings_add(arena, &names, word_of(&link_type_words, (int) link));
        return names.n == 0                                       ? "all"
               : names.n == 3 && !(links & 1U << LINK_INFINIBAND) ? "not infiniband"
                                                                  : strings_join(arena, &names, ", ");
}

static void assert_documented(const Key *keys, const char *heading, const char *heading_of_groups) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings names = {};
        Map rows = { .arena = arena };

        read_table(arena, heading, &names, &rows);
        read_table(arena, heading_of_groups, &names, &rows);

        FOREACH(name, names.items, names.n)
                if (!key_find(keys, *name))
                        fail_msg(MANUAL " has the key \"%s\", which does not exist", *name);

        for (const Key *key = keys; key->name; key++) {
                const char *row = map_get(&rows, key->name) ?: heading;

                assert_row_has(row, arena_printf(arena, "`%s`", key->name));
                if (key->type == KEY_INTEGER)
                        assert_row_has(row, arena_printf(arena, "%d to %d", key->min, key->max));
                if (key->type == KEY_BOOLEAN && key->size > 0)
                        assert_row_has(row, key->initial ? "| `true` |" : "| `false` |");
                for (size_t i = 0; key->words && i < key->words->n; i++)
                        assert_row_has(row, key->words->words[i] ?: "");
                if (keys == network_keys && key_name_in(key, NULL))
                        assert_row_has(row, arena_printf(arena, "| %s |", links_text(key->links, arena)));
        }
}

TEST(the_manual_has_each_key_with_its_range_and_links) {
        assert_documented(network_keys, "## Networks", "### Tuning");
        assert_documented(node_keys, "## Top level", "## Top level");
}

TEST(a_member_has_a_size_that_the_table_can_set) {
        for (const Key *key = network_keys; key->name; key++) {
                assert_true(key->size == 0 || key->size == sizeof(bool) || key->size == sizeof(int32_t));
                assert_true(key->size > 0 || key->shared == SHARED_FREELY);
        }
}

static bool is_key(const char *name) {
        return key_find(network_keys, name) || key_find(node_keys, name);
}

TEST(each_kind_says_what_it_disturbs) {
        FOREACH(each, kinds, n_kinds) {
                const Kind *kind = *each;

                if (kind->disturbs == DISTURBS_UNSET ||
                    (kind->disturbs == DISTURBS_ASSESSED && !kind->assess))
                        fail_msg("the kind %s does not say what it disturbs", kind->name);
                FOREACH(key, kind->keys, ELEMENTSOF(kind->keys))
                        assert_true(!*key || is_key(*key));
                assert_true(!kind->finding || kind->title);
        }
        for (const Attribute *attribute = attributes; attribute->key; attribute++)
                assert_true(is_key(attribute->key) && attribute->disturbs != DISTURBS_UNSET);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(the_manual_has_each_key_with_its_range_and_links),
                cmocka_unit_test(a_member_has_a_size_that_the_table_can_set),
                cmocka_unit_test(each_kind_says_what_it_disturbs),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
