/* SPDX-License-Identifier: MIT */

#include "config-support.h"

static const char cluster[] = V1
        "networks = ({ name = 'a'; subnet = '10.0.0.0/24'; }, { name = 'b'; subnet = '10.0.1.0/24'; });"
        "nodes = ({ name = 'n[1-2]'; addresses = { a = '10.0.0.[1-2]'; b = '10.0.1.[1-2]'; }; },"
        "  { name = 'n2.example.org'; }, { name = 'full.example.org'; },"
        "  { name = 'twin.east'; }, { name = 'twin.west'; });";

/* `expected` is the row's name, or a part of the error. */
static void assert_finds(const char *name, const char *hostname, const char *addresses, int result,
                         const char *expected) {
        _cleanup_spec_ Spec *spec = sample_load(cluster);
        Strings texts = strings_split(spec->arena, addresses, " ");
        Address parsed[4];
        const Node *node = NULL;
        Error error;

        for (size_t i = 0; i < texts.n; i++)
                assert_int_equal(address_parse(texts.items[i], &parsed[i]), 0);

        assert_int_equal(identity_find_row(&(Identity){ name, hostname, parsed, texts.n }, &spec->roster,
                                           &node, &error),
                         result);
        if (node)
                assert_string_equal(roster_string(&spec->roster, node->name), expected);
        else
                assert_contains(error.message, expected);
}

TEST(a_given_name_is_all_that_counts) {
        assert_finds("N2", "n1", "10.0.0.1", 0, "n2");
        assert_finds("n9", "n1", "10.0.0.1", -ENOENT, "is named \"n9\"");
}

TEST(the_host_name_may_be_short_or_full) {
        assert_finds(NULL, "N1", "10.0.0.2", 0, "n1");
        assert_finds(NULL, "n1.example.org", "", 0, "n1");
        assert_finds(NULL, "Full.Example.Org", "", 0, "full.example.org");
        assert_finds(NULL, "FULL", "", 0, "full.example.org");
        assert_finds(NULL, "n2", "", 0, "n2");
        assert_finds(NULL, "full.example.com", "", -ENOENT, "host name (\"full.example.com\")");
        assert_finds(NULL, "twin", "", -ENOTUNIQ,
                     "\"twin.east\" and \"twin.west\" both match this node's host name");
        assert_finds(NULL, "n2.example.org", "", -ENOTUNIQ, "/etc/rdmad/node");
}

TEST(addresses_come_last) {
        assert_finds(NULL, "localhost", "127.0.0.1 10.0.0.2 10.0.1.2", 0, "n2");
        assert_finds(NULL, NULL, "10.0.0.1 10.0.1.2 10.0.1.1", -ENOTUNIQ,
                     "\"n1\" and \"n2\" both match this node's addresses");
        assert_finds(NULL, NULL, "10.0.0.9", -ENOENT, "/etc/rdmad/node");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_given_name_is_all_that_counts),
                cmocka_unit_test(the_host_name_may_be_short_or_full),
                cmocka_unit_test(addresses_come_last),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
