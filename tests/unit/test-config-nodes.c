/* SPDX-License-Identifier: MIT */

/* Rows, ranges, overrides and the limits on them. */

#include "config-support.h"

#define NETWORKS                                                                                           \
        V1 "networks = ({ name = 'a'; subnet = '10.0.0.0/16'; port = { netdev = 'eth0'; }; mtu = 1500; }," \
           "{ name = 'b'; subnet = 'fd00::/64'; }, { name = 'ib'; link = 'infiniband'; });"
#define NODES NETWORKS "nodes = ({ "
#define END " });"

static void assert_rows(const char *rows, const char *expected) {
        _cleanup_free_ char *text = xasprintf(NODES "%s" END, rows);
        _cleanup_spec_ Spec *spec = sample_load(text);

        assert_nodes(spec, expected);
}

TEST(ranges_expand) {
        assert_rows("name = 'gpu[008-010]';", "0:gpu008, 1:gpu009, 2:gpu010");
        assert_rows("name = 'n[9-10, 7]x';", "0:n9x, 1:n10x, 2:n7x");
        assert_rows("name = 'r[1-2]n[0-1]'; addresses = { a = '10.0.[1-2].[5,9]'; };",
                    "0:r1n0 10.0.1.5, 1:r1n1 10.0.1.9, 2:r2n0 10.0.2.5, 3:r2n1 10.0.2.9");
        assert_rows("name = 'n[1-2]'; addresses = { ib = 'None'; B = 'fd00::f + 1'; a = '10.0.0.254+3'; };",
                    "0:n1 10.0.0.254 fd00::f none, 1:n2 10.0.1.1 fd00::10 none");
        assert_rows("name = 'n[1-2]'; addresses = { a = 'AUTO'; b = 'fd00::[9-10]'; };",
                    "0:n1 auto fd00::9, 1:n2 auto fd00::10");
}

TEST(bad_names_are_refused) {
        ASSERT_REFUSALS(NODES "name = '", "';" END,
                        {
                                { "n[8-1]", "cannot read 'n[8-1]': it runs backwards" },
                                { "n[1-008]", "padded with zeros to different widths" },
                                { "n[001-8]", "padded with zeros to different widths" },
                                { "n[1-", "brackets hold decimal numbers" },
                                { "n[]", "brackets hold decimal numbers" },
                                { "n[a-f]", "brackets hold decimal numbers" },
                                { "n[1-9999999999]", "up to 9 digits" },
                                { "n[1][1][1][1][1]", "more than 4 brackets" },
                                { "n[1-3,2]", "duplicate node 'n2'" },
                                { "", "'name' must be a name" },
                                { "-n", "'name' must be a name" },
                                { "n 1", "'name' must be a name" },
                                { "10.0.0.[1-2]", "the name '10.0.0.1' is an address" },
                        });
        assert_limit(NODES "name = '", "x", "", 252, "[1-9]';" END, "longer than 253 characters");
}

TEST(bad_addresses_are_refused) {
        ASSERT_REFUSALS(
                NODES "name = 'n[1-3]'; addresses = {\n", "};" END,
                {
                        { "a = '10.0.0.1';", ":2: '10.0.0.1' gives 1 address for 3 nodes" },
                        { "a = '10.0.0.[1-4]';", "gives 4 addresses for 3 nodes" },
                        { "a = '10.0.0.[254-256]';", "'10.0.0.256' is not an address" },
                        { "a = '10.0.0.1/16';", "leave out the length" },
                        { "a = '10.0.0.1+0';", "the step in" },
                        { "a = '10.0.0+1';", "'10.0.0' is not an address" },
                        { "a = '10.0.255.250+5';",
                          "10.1.0.4 is outside 10.0.0.0/16, the subnet of network 'a'" },
                        { "a = '10.0.255.253+1';",
                          ":2: on node 'n3', network 'a': the address 10.0.255.255 is the broadcast" },
                        { "a = 'fd00::1+1';", "is outside 10.0.0.0/16" },
                        { "a = 'atuo';", "did you mean 'auto'?" },
                        { "iv = 'none';", "unknown network 'iv'; did you mean 'ib'?" },
                });
}

TEST(ids_count_like_an_enum) {
        assert_rows(
                "name = 'a'; }, { name = 'b[1-2]'; id = 10; }, { name = 'c'; retired = true; }, { name = 'd'; }, { name = 'e'; id = 1;",
                "0:a, 1:e, 10:b1, 11:b2, 13:d");
        assert_rows("name = 'a'; id = 2147483647;", "2147483647:a");
        assert_refused(NODES "name = 'a[1-2]'; id = 2147483647;" END,
                       "the id of 'a2' would be above the limit");
}

TEST(duplicates_are_refused_retired_rows_included) {
        ASSERT_REFUSALS(NODES "name = 'n[1-2]'; retired = true; addresses = { a = '10.0.0.[1-2]'; }; },\n{ ",
                        END,
                        {
                                { "name = 'N2';", ":2: duplicate node 'N2'; the first is at t.conf:1" },
                                { "name = 'x'; id = 1;",
                                  ":2: duplicate id 1 on 'x'; the retired 'n2' at t.conf:1 has it already" },
                                { "name = 'x';\naddresses = { a = '10.0.0.2'; };",
                                  ":3: duplicate address 10.0.0.2 on 'x'; the retired 'n2'" },
                        });
}

TEST(hosts_are_linked) {
        assert_rows(
                "name = 'nic[1-2]'; host = 'H[1-2]'; }, { name = 'h[1-2]'; }, { name = 'x[1-2]'; host = 'h2';",
                "0:nic1@h1, 1:nic2@h2, 2:h1, 3:h2, 4:x1@h2, 5:x2@h2");

        ASSERT_REFUSALS(
                NODES "name = 'node1'; }, { name = 'old'; retired = true; }, { name = 'nic'; host = ", END,
                {
                        { "'noed1';", "unknown host 'noed1'; did you mean 'node1'?" },
                        { "'NIC';", "'nic' cannot be its own host" },
                        { "'old';", "'old', the host of 'nic', is retired" },
                        { "'node[1-2]';", "gives 2 hosts" },
                        { "'x'; }, { name = 'x'; host = 'nic';", "'x' has a host itself" },
                });
}

TEST(roles_labels_and_gids_are_kept) {
        _cleanup_spec_ Spec *spec = sample_load(
                NODES "name = 'n[1-2]'; roles = ['Web', 'db', 'WEB']; labels = { rack = 'Z\u00fcrich 1'; };"
                      "addresses = { ib = 'none'; }; gids = { ib = 'fe80::1+1'; };" END);
        const Roster *roster = &spec->roster;
        Address gid = endpoint_gid(roster, node_endpoint(roster, &roster->nodes[1], 2));

        assert_memory_equal(roster_string(roster, spec->self->roles), "Web\0db\0", 8);
        assert_memory_equal(roster_string(roster, spec->self->labels), "rack\0Z\u00fcrich 1\0", 16);
        assert_true(roster->nodes[0].roles == roster->nodes[1].roles &&
                    roster->nodes[0].labels == roster->nodes[1].labels);
        assert_string_equal(ADDRESS_TEXT(&gid), "fe80::2");

        ASSERT_REFUSALS(
                NODES "name = 'n1'; ", END,
                {
                        { "roles = 'web';", "'roles' must be a list" },
                        { "roles = ['a b'];", "each entry of 'roles' must be a name" },
                        { "labels = { a = ' '; };", "1 to 255 bytes of UTF-8" },
                        { "labels = { a = 'x\\ny'; };", "without control characters" },
                        { "labels = { a = 'Z\xfcrich'; };", "of UTF-8" },
                        { "labels = { a = 1; };", "must be a string" },
                        { "addresses = { a = 'auto'; }; gids = { a = 'fe80::1'; };",
                          "'gids' is only for InfiniBand" },
                        { "gids = { ib = 'fe80::1'; };", "which its 'addresses' do not name" },
                        { "addresses = { ib = 'none'; }; gids = { ib = '10.0.0.1'; };", "must be a GID" },
                        { "addresses = { ib = 'none'; }; gids = { ib = 'auto'; };", "must be a GID" },
                        { "addresses = { ib = 'none'; }; gids = { ib = 'fe80::1'; }; },"
                          "{ name = 'n2'; addresses = { ib = 'none'; }; gids = { ib = 'FE80::0:1'; };",
                          "duplicate GID" },
                });
        assert_limit(NODES "name = 'n1'; roles = [", "'r#'", ",", 64, "];" END, "the limit is 64");
        assert_limit(NODES "name = 'n1'; roles = ['", "x", "", 63, "'];" END, "up to 63 characters");
        assert_limit(NODES "name = 'n1'; labels = { a = '", "x", "", 255, "'; };" END, "1 to 255 bytes");
}

static uint64_t digest_of(const char *text) {
        _cleanup_spec_ Spec *spec = sample_load(text);

        return spec->roster.digest;
}

TEST(the_digest_is_of_the_meaning) {
        static const char *const others[] = {
                NODES "name = 'n1';" END,
                NODES "name = 'n2';" END,
                NODES "name = 'n1'; id = 1;" END,
                NODES "name = 'n1'; roles = ['x'];" END,
                NODES "name = 'n1'; labels = { x = 'y'; };" END,
                NODES "name = 'n1'; labels = { y = 'x'; };" END,
                NODES "name = 'n1'; addresses = { a = 'auto'; };" END,
                NODES "name = 'n1'; addresses = { b = 'auto'; };" END,
                NODES "name = 'n1'; addresses = { a = '10.0.0.1'; };" END,
                NODES "name = 'n1'; addresses = { a = '10.0.0.2'; };" END,
                NODES "name = 'n1'; addresses = { ib = 'none'; };" END,
                NODES "name = 'n1'; addresses = { ib = 'none'; }; gids = { ib = 'fe80::1'; };" END,
                NODES "name = 'n1'; }, { name = 'n2';" END,
                NODES "name = 'n1'; }, { name = 'n2'; host = 'n1';" END,
        };

        for (size_t i = 1; i < ELEMENTSOF(others); i++)
                for (size_t j = 0; j < i; j++)
                        assert_int_not_equal(digest_of(others[i]), digest_of(others[j]));

        assert_int_equal(
                digest_of(
                        NODES
                        "name = 'n[1-2]'; roles = ['x', 'y']; labels = { k = 'v'; l = 'w'; }; addresses = { a = '10.0.0.[1-2]'; b = 'auto'; };" END),
                digest_of(
                        V1
                        "networks = ({ name = 'B'; subnet = 'fd00::/64'; }, { name = 'a'; subnet = '10.0.0.0/24'; }); nodes = ("
                        "{ name = 'N2'; id = 1; roles = ['Y', 'x']; labels = { l = 'w'; k = 'v'; }; addresses = { b = 'auto'; a = '10.0.0.2'; }; },"
                        "{ name = 'n1'; id = 0; roles = ['x', 'y']; labels = { k = 'v'; l = 'w'; }; addresses = { a = '10.0.0.1'; b = 'auto'; };" END));
}

TEST(a_node_without_a_row_gets_nothing) {
        _cleanup_spec_ Spec *spec = sample_load(
                NODES
                "name = 'n1'; retired = true; addresses = { a = 'auto'; };" END
                "memlock = {}; modules = ['x']; bonds = ({ name = 'b'; mode = '802.3ad'; members = ['e']; });");

        assert_true(spec->configured && !spec->self && !spec_is_active(spec));
        assert_contains(spec->why_no_self, "\"n1\"");
        assert_int_equal(spec->n_networks, 3);
        assert_true(!spec->networks[0].joined && !spec->memlock.wanted && spec->modules.n == 0 &&
                    spec->n_bonds == 0);
}

static void assert_unconfigured(Identity identity, const char *expected) {
        _cleanup_(sources_freep) Sources *sources = sources_new_empty();
        _cleanup_spec_ Spec *spec = NULL;

        assert_int_equal(config_load(sources, &identity, &spec, NULL), 0);
        assert_true(!spec->configured && spec->self == spec->roster.nodes);
        assert_nodes(spec, expected);
}

TEST(without_a_list_the_node_is_the_only_row) {
        _cleanup_spec_ Spec *spec = sample_load(NETWORKS);

        assert_true(spec_is_active(spec));
        assert_nodes(spec, "0:n1 auto auto none");

        assert_unconfigured((Identity){ .hostname = "box.example.org" }, "0:box");
        assert_unconfigured((Identity){ .name = "named", .hostname = "box" }, "0:named");
        assert_unconfigured((Identity){ .hostname = "(none)" }, "0:localhost");
        assert_unconfigured((Identity){}, "0:localhost");
}

#define CLUSTER                                                                                       \
        NODES "name = 'n[1-3]'; roles = ['worker']; addresses = { a = '10.0.0.[1-3]'; }; },"          \
              "{ name = 'head'; roles = ['login'];" END "memlock = { limit = '1G'; units = ['a']; };" \
              "modules = ['x']; hugepages = ({ size = '2M'; count = 1; });\noverrides = ({ "

TEST(overrides_apply_in_order) {
        static const char text[] = CLUSTER
                "match = { role = 'WORKER'; }; networks = { A = { mtu = 4200; dscp = 8; }; }; modules = ['y']; },"
                "{ match = { name = 'N[2-9,2]'; }; networks = { a = { mtu = 9000; port = { pci = '18:00.0'; }; }; };"
                "  memlock = { units = ['b']; }; hugepages = (); },"
                "{ match = { name = 'n3'; role = 'worker'; }; networks = { a = { gateway = 'last'; }; };" END;
        _cleanup_spec_ Spec *n1 = sample_load(text), *n2 = sample_load_as(text, "n2"),
                            *n3 = sample_load_as(text, "n3");
        _cleanup_spec_ Spec *head = sample_load_as(text, "head");

        assert_true(n1->networks->mtu == 4200 && n1->networks->port.by == PORT_BY_NETDEV &&
                    n1->n_hugepages == 1);
        assert_true(n2->networks->mtu == 9000 && n2->networks->port.by == PORT_BY_PCI &&
                    n2->n_hugepages == 0);
        assert_true(n2->networks->dscp == 8 && !address_is_set(&n2->networks->gateway));
        assert_true(n2->memlock.limit == 1 << 30 && n2->memlock.units.n == 1 && n2->modules.n == 1);
        assert_string_equal(n2->memlock.units.items[0], "b.service");
        assert_string_equal(n2->modules.items[0], "y");
        assert_string_equal(ADDRESS_TEXT(&n3->networks->gateway), "10.0.255.254");
        assert_string_equal(head->modules.items[0], "x");
        assert_int_equal(head->networks->mtu, 1500);
}

TEST(bad_overrides_are_refused_on_every_node) {
        ASSERT_REFUSALS(
                CLUSTER, END,
                {
                        { "", ":2: this entry of 'overrides' lacks 'match'" },
                        { "match = {};", "'match' needs 'name' or 'role'" },
                        { "match = { name = 'haed'; };", "unknown node 'haed'; did you mean 'head'?" },
                        { "match = { name = 'n[4-9]'; };", "unknown node 'n[4-9]'" },
                        { "match = { role = 'wroker'; };", "unknown role 'wroker'; did you mean 'worker'?" },
                        { "match = { role = 1; };", "'role' must be a string" },
                        { "match = { name = 'head'; role = 'worker'; };",
                          "no node of 'head' has the role 'worker'" },
                });
        ASSERT_REFUSALS(
                CLUSTER "match = { name = 'n3'; }; ", END,
                {
                        { "nodes = ();", "unknown key 'nodes'" },
                        { "networks = ();", "'networks' must be a group" },
                        { "networks = { ibb = {}; };", "did you mean 'ib'?" },
                        { "networks = { a = { name = 'z'; }; };",
                          "an override cannot change a network`s 'name'" },
                        { "networks = { a = { subnet = '10.0.0.0/8'; }; };",
                          "cannot change a network`s 'subnet'" },
                        { "networks = { a = { link = 'ip'; }; };", "cannot change a network`s 'link'" },
                        { "networks = { ib = { vlan = 1; }; };", "'vlan' does not apply" },
                        { "hugepages = ({ size = '3M'; count = 1; });", "a power of two" },
                        { "networks = { a = { gateway = '10.0.0.3'; }; };",
                          "on node 'n3', network 'a': the address 10.0.0.3 is also" },
                        { "bonds = ({ name = 'b'; mode = '802.3ad'; members = ['eth0']; });",
                          "on node 'n3', eth0 is a member" },
                        { "networks = { a = { soft = 'rxe'; }; }; }, { match = { role = 'worker'; }; networks = { a = { roce = 'v1'; }; };",
                          "on node 'n3', rxe speaks only RoCE v2" },
                });
}

TEST(each_node_can_have_its_own_override) {
        _cleanup_free_ char *text = sample_repeat(
                NODES "name = 'n[0-1999]'; addresses = { a = 'auto'; };" END "overrides = (",
                "{ match = { name = 'n#'; }; networks = { a = { port = { netdev = 'e#'; }; }; }; }", ",",
                2000, ");");
        _cleanup_spec_ Spec *spec = sample_load_as(text, "n1234");

        assert_string_equal(spec->networks->port.value, "e1234");
}

TEST(the_largest_cluster_loads_and_one_more_is_refused) {
        _cleanup_free_ char *networks = sample_repeat(V1 "networks = (",
                                                      "{ name = 'r#'; subnet = 'fd0#::/64'; }", ",", 10,
                                                      "); nodes = ({ name = 'n[1-100000]'; addresses = {");
        _cleanup_free_ char *full = sample_repeat(networks, "r# = 'fd0#::1+1';", "", 10, "};" END);
        _cleanup_spec_ Spec *spec = sample_load_as(full, "n100000");

        assert_true(spec->roster.n_nodes == NODES_MAX && spec->roster.n_endpoints == ENDPOINTS_MAX);
        assert_ptr_equal(roster_find(&spec->roster, "fd09::1:86a0"), spec->self);

        ASSERT_REFUSALS(
                NODES, END,
                {
                        { "name = 'n[1-100001]';",
                          "with 'n[1-100001]', the cluster has more nodes than the limit of 100000" },
                        { "name = 'n[1-100000]'; }, { name = 'x'; retired = true;",
                          "with 'x', the cluster has more nodes" },
                        { "name = 'n[0-999999999][0-999999999][0-999999999][0-999999999]';",
                          "more nodes than the limit" },
                        { "name = 'n1'; addresses = { a = '[0-999999999].[0-999999999].0.1'; };",
                          "gives 1000000000000000000 addresses" },
                });

        /* 90,909 times 11, and 2. */
        _cleanup_free_ char *past = sample_repeat(
                NODES "name = 'n[1-90909]'; addresses = {", "r# = 'auto';", "", 11,
                "}; }, { name = 'x'; addresses = { a = 'auto'; b = 'auto'; };" END);
        assert_refused(past, "with 'x', the cluster has more endpoints than the limit of 1000000");
}

TEST(matches_are_bounded) {
        assert_limit(NODES "name = 'n[1-1000]'; roles = ['r'];" END "overrides = (",
                     "{ match = { role = 'r'; }; }", ",", 1000, ");",
                     "the overrides together name more nodes than the limit of 1000000");
        assert_refused(CLUSTER "match = { name = 'n[1-999999999]'; };" END,
                       "more nodes than the limit of 1000000");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(ranges_expand),
                cmocka_unit_test(bad_names_are_refused),
                cmocka_unit_test(bad_addresses_are_refused),
                cmocka_unit_test(ids_count_like_an_enum),
                cmocka_unit_test(duplicates_are_refused_retired_rows_included),
                cmocka_unit_test(hosts_are_linked),
                cmocka_unit_test(roles_labels_and_gids_are_kept),
                cmocka_unit_test(the_digest_is_of_the_meaning),
                cmocka_unit_test(a_node_without_a_row_gets_nothing),
                cmocka_unit_test(without_a_list_the_node_is_the_only_row),
                cmocka_unit_test(overrides_apply_in_order),
                cmocka_unit_test(bad_overrides_are_refused_on_every_node),
                cmocka_unit_test(each_node_can_have_its_own_override),
                cmocka_unit_test(the_largest_cluster_loads_and_one_more_is_refused),
                cmocka_unit_test(matches_are_bounded),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
