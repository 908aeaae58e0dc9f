/* SPDX-License-Identifier: MIT */

/* Files whose checksum is right and whose contents are not. tests/bus/test_library.py damages real ones. */

#include "config-support.h"
#include "table/table-file.h"

static const char cluster[] = V1
        "networks = ( { name = 'a'; subnet = '192.0.2.0/24'; } );"
        "nodes = ( { name = 'n1'; roles = ['r']; addresses = { a = '192.0.2.1'; }; } );";

static void *flatten(const FileImage *image, Arena *arena, size_t *ret_size) {
        size_t size = 0;

        FOREACH(part, image->parts, image->n_parts)
                size += part->iov_len;

        char *data = arena_alloc(arena, size), *p = data;
        FOREACH(part, image->parts, image->n_parts)
                if (part->iov_len > 0)
                        p = mempcpy(p, part->iov_base, part->iov_len);

        *ret_size = size;
        return data;
}

static int pass_through_file(Roster roster) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        FileImage image;
        size_t size;

        roster_file_encode(&roster, &image);
        const void *data = flatten(&image, arena, &size);
        return roster_file_decode(data, size, image.header.checksum, &roster);
}

TEST(a_row_that_points_outside_is_refused) {
        _cleanup_spec_ Spec *spec = sample_load(cluster);
        Roster roster = spec->roster;
        const Node nodes[] = {
                { .name = roster.n_strings },
                { .host = roster.n_strings },
                { .roles = roster.n_strings },
                { .labels = UINT32_MAX },
                { .first_endpoint = UINT32_MAX, .n_endpoints = 1 },
                { .n_endpoints = 2 },
        };
        const Endpoint endpoints[] = { { .network = 1 }, { .gid = 1 } };

        assert_int_equal(pass_through_file(roster), 0);
        FOREACH(node, nodes, ELEMENTSOF(nodes)) {
                roster.nodes = node;
                assert_int_equal(pass_through_file(roster), -EBADMSG);
        }

        roster = spec->roster;
        FOREACH(endpoint, endpoints, ELEMENTSOF(endpoints)) {
                roster.endpoints = endpoint;
                assert_int_equal(pass_through_file(roster), -EBADMSG);
        }
}

TEST(a_list_without_an_end_is_refused) {
        Roster roster = { .nodes = &(Node){ .roles = 1 }, .n_nodes = 1, .strings = "\0r\0", .n_strings = 4 };

        assert_int_equal(pass_through_file(roster), 0);
        roster.n_strings = 3;
        assert_int_equal(pass_through_file(roster), -EBADMSG);
}

TEST(an_index_whose_search_would_not_end_is_refused) {
        static const uint32_t indexes[][2] = { { 1, 1 }, { 0, 2 } };
        _cleanup_spec_ Spec *spec = sample_load(cluster);
        Roster roster = spec->roster;

        roster.n_by_name = 2;
        for (size_t i = 0; i < ELEMENTSOF(indexes); i++) {
                roster.by_name = indexes[i];
                assert_int_equal(pass_through_file(roster), -EBADMSG);
        }
}

TEST(a_table_has_to_fit_its_roster) {
        _cleanup_spec_ Spec *spec = sample_load(cluster);
        TableInfo info = {};
        LocalEndpoint local = {};
        TableFile table = { .info = &info, .locals = { .items = &local, .n = 1 } };

        assert_true(table_file_fits(&table, &spec->roster));
        local.network = 1;
        assert_false(table_file_fits(&table, &spec->roster));
        local.network = -1;
        info.self = 1;
        assert_false(table_file_fits(&table, &spec->roster));
}

TEST(ipv4_addresses_are_written_as_they_are_read) {
        for (unsigned i = 0; i < 256; i++) {
                _cleanup_free_ char *text = xasprintf("%u.0.%u.%u", i, 255 - i, i);
                Address address;

                assert_int_equal(address_parse(text, &address), 0);
                assert_string_equal(ADDRESS_TEXT(&address), text);
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_row_that_points_outside_is_refused),
                cmocka_unit_test(a_list_without_an_end_is_refused),
                cmocka_unit_test(an_index_whose_search_would_not_end_is_refused),
                cmocka_unit_test(a_table_has_to_fit_its_roster),
                cmocka_unit_test(ipv4_addresses_are_written_as_they_are_read),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
