/* SPDX-License-Identifier: MIT */

/* Networks, ports, gateways and bonds. */

#include "config-support.h"

#define NETWORK V1 "networks = ({ name = 'a'; "
#define ROCE NETWORK "subnet = '10.0.0.0/24'; "
#define IPV6 NETWORK "subnet = 'fd00::/64'; "
#define INFINIBAND NETWORK "link = 'infiniband'; "
#define END " });"

TEST(a_network_has_defaults) {
        _cleanup_spec_ Spec *spec = sample_load(ROCE END);
        const NetworkSpec *n = spec->networks;

        assert_true(n->joined && n->required && !n->takeover && !n->soft && !address_is_set(&n->gateway));
        assert_true(n->link == LINK_ROCE && n->manage == MANAGE_ALL && n->roce == ROCE_UNSET);
        assert_true(n->addressing == ADDRESSING_AUTO && n->port.by == PORT_BY_ADDRESS);
        assert_true(n->mtu == 0 && n->vlan == 0 && n->pkey == 0 && n->n_routes == 0);
        assert_true(n->dscp == -1 && n->priority == -1 && n->pfc == -1);
        assert_int_equal(n->prefix, 24);
}

TEST(every_key_is_read) {
        _cleanup_spec_ Spec *spec = sample_load(
                ROCE
                "link = 'RoCE'; address = '10.0.0.5'; port = { netdev = 'eth0'; }; soft = 'RXE'; mtu = 65535;"
                "vlan = 4094; roce = ' V2 '; dscp = 63; priority = 2; pfc = [0, 7, 7]; prefix = 30;"
                "gateway = 'Peer'; routes = ['10.8.0.0/13', '10.8.0.0/13']; required = FALSE; takeover = true;" END);
        const NetworkSpec *n = spec->networks;

        assert_string_equal(ADDRESS_TEXT(&n->address), "10.0.0.5");
        assert_string_equal(n->soft, "rxe");
        assert_true(n->mtu == 65535 && n->vlan == 4094 && n->roce == ROCE_V2 && n->prefix == 30);
        assert_true(n->dscp == 63 && n->priority == 2 && n->pfc == 0x81);
        assert_true(!n->required && n->takeover && n->addressing == ADDRESSING_STATIC);
        assert_int_equal(n->n_routes, 1);
        assert_string_equal(PREFIX_TEXT(n->routes), "10.8.0.0/13");
}

TEST(priority_follows_dscp_only_with_pfc) {
        _cleanup_spec_ Spec *with = sample_load(ROCE "dscp = 26; pfc = [3];" END),
                            *without = sample_load(ROCE "dscp = 26;" END);

        assert_int_equal(with->networks->priority, 3);
        assert_int_equal(without->networks->priority, -1);
}

TEST(other_link_types_are_read) {
        _cleanup_spec_ Spec *ib = sample_load(INFINIBAND
                                              "pkey = '0X80aB'; mtu = 65520; manage = 'RDMA';" END);
        _cleanup_spec_ Spec *bare = sample_load(INFINIBAND "pkey = 0x7fff;" END);
        _cleanup_spec_ Spec *iwarp = sample_load(
                IPV6 "link = 'iwarp'; soft = 'siw'; mtu = 1280; manage = false;" END);

        assert_true(ib->networks->pkey == 0x80ab && ib->networks->manage == MANAGE_RDMA);
        assert_true(!ib->networks->has_subnet && ib->networks->addressing == ADDRESSING_NONE);
        assert_int_equal(bare->networks->pkey, 0x7fff);
        assert_string_equal(iwarp->networks->soft, "siw");
        assert_true(iwarp->networks->mtu == 1280 && iwarp->networks->manage == MANAGE_NOTHING);
        assert_accepted(ROCE "mtu = 68; vlan = 1; dscp = 0; pfc = [];" END);
}

TEST(bad_keys_are_refused) {
        ASSERT_REFUSALS(
                ROCE, END,
                {
                        { "mut = 1;", "unknown key 'mut'; did you mean 'mtu'?" },
                        { "MTU = 1;", "did you mean 'mtu'?" },
                        { "mtu = 67;", "'mtu' must be a number from 68 to 65535, not 67" },
                        { "mtu = 65536;", "not 65536" },
                        { "mtu = '9000';", "without quotes, not '9000'" },
                        { "vlan = 0;", "from 1 to 4094" },
                        { "vlan = 4095;", "from 1 to 4094" },
                        { "dscp = 64;", "from 0 to 63" },
                        { "dscp = -1;", "from 0 to 63" },
                        { "dscp = 1; priority = 8;", "from 0 to 7" },
                        { "priority = 3;", "'priority' needs the 'dscp'" },
                        { "pfc = [8];", "each entry of 'pfc' must be a number from 0 to 7" },
                        { "pfc = 3;", "'pfc' must be a list" },
                        { "link = 'infinband';", "unknown link 'infinband'; did you mean 'infiniband'?" },
                        { "link = 'ethernet';", "the choices are roce, infiniband, iwarp, ip" },
                        { "roce = 2;", "'roce' must be a string" },
                        { "required = 'no';", "true or false" },
                        { "manage = 'all';", "true, false or 'rdma'" },
                        { "manage = false; takeover = true;", "'takeover' needs manage = true" },
                        { "address = 'none';", "'none' is only for InfiniBand" },
                        { "address = '10.0.1.1';", "10.0.1.1 is outside 10.0.0.0/24" },
                        { "address = 1;", "'address' must be a string" },
                });
        ASSERT_REFUSALS(
                NETWORK, END,
                {
                        { "", "this entry of 'networks' lacks 'subnet'" },
                        { "subnet = '10.0.0.0';", "must be a subnet such as" },
                        { "subnet = '10.0.0.1/24';", "has host bits set; did you mean '10.0.0.0/24'?" },
                        { "subnet = 'fd00::/64'; mtu = 1279;", "from 1280 to 65535" },
                        { "link = 'infiniband'; },\n{ name = 'A'; link = 'infiniband';",
                          ":2: duplicate network 'A'; the first is at t.conf:1" },
                });
        assert_refused(V1 "networks = { name = 'a'; };", "'networks' must be a list in ( ), not a group");
        assert_refused(V1 "networks = ('a');", "each entry of 'networks' must be a group");
        assert_refused(ROCE "address = 'auto';" END "nodes = ();",
                       "'address' is only for a file with no 'nodes'");
}

TEST(keys_must_suit_the_link) {
        ASSERT_REFUSALS(
                INFINIBAND, END,
                {
                        { "vlan = 1;", "'vlan' does not apply to network 'a', whose link is 'infiniband'" },
                        { "roce = 'v2';", "'roce' does not apply" },
                        { "dscp = 1;", "'dscp' does not apply" },
                        { "pfc = [];", "'pfc' does not apply" },
                        { "soft = 'rxe';", "'soft' does not apply" },
                        { "mtu = 65521;", "to 65520" },
                        { "pkey = '8001';", "must be a partition key" },
                        { "pkey = 8001;", "must be a partition key" },
                        { "pkey = '0x8000';", "must be a partition key" },
                        { "pkey = '0x18001';", "must be a partition key" },
                        { "gateway = 'first';", "'gateway' needs a 'subnet'" },
                        { "address = 'auto';", "has no 'subnet'" },
                });
        ASSERT_REFUSALS(ROCE, END,
                        {
                                { "pkey = '0x8001';", "'pkey' does not apply" },
                                { "link = 'ip'; soft = 'rxe';", "'soft' does not apply" },
                                { "link = 'iwarp'; roce = 'v2';", "'roce' does not apply" },
                                { "soft = 'siw';", "soft = 'siw' needs link = 'iwarp'" },
                                { "soft = 'rxe'; roce = 'v1';", "rxe speaks only RoCE v2" },
                                { "roce = 'v1'; gateway = 'first';", "RoCE v1 cannot cross a gateway" },
                        });
}

static void assert_port(const char *text, PortBy by, const char *value, uint32_t number) {
        _cleanup_free_ char *file = xasprintf(ROCE "port = { %s };" END, text);
        _cleanup_spec_ Spec *spec = sample_load(file);

        assert_int_equal(spec->networks->port.by, by);
        assert_string_equal(spec->networks->port.value, value);
        assert_int_equal(spec->networks->port.number, number);
}

TEST(ports_are_spelt_as_the_kernel_does) {
        assert_port("netdev = 'enP1s0f0np0.100';", PORT_BY_NETDEV, "enP1s0f0np0.100", 0);
        assert_port("pci = '3B:00.1';", PORT_BY_PCI, "0000:3b:00.1", 0);
        assert_port("number = 2; pci = '10000:01:1f.7';", PORT_BY_PCI, "10000:01:1f.7", 2);
        assert_port("mac = '02-00-5E-00-53-01';", PORT_BY_MAC, "02:00:5e:00:53:01", 0);
        assert_port("guid = '0x0002C90300A1B2C3'; number = 255;", PORT_BY_GUID, "0002:c903:00a1:b2c3", 255);
        assert_port("guid = '00:02:c9:03:00:a1:b2:c3';", PORT_BY_GUID, "0002:c903:00a1:b2c3", 0);

        ASSERT_REFUSALS(ROCE "port = { ", " };" END,
                        {
                                { "", "exactly one of" },
                                { "number = 1;", "exactly one of" },
                                { "netdev = 'a'; pci = '18:00.0';", "exactly one of" },
                                { "netdev = 'a'; number = 1;", "'number' goes only with" },
                                { "pci = '18:00.0'; number = 0;", "from 1 to 255" },
                                { "netdev = 'sixteen-letters1';", "a link name of up to 15 characters" },
                                { "netdev = '../x';", "a link name" },
                                { "netdev = 'eth0:1';", "a link name" },
                                { "pci = '18:20.0';", "a PCI address" },
                                { "pci = '18:00';", "a PCI address" },
                                { "mac = '02:00:5e:00:53';", "a MAC address" },
                                { "guid = '0002:c903:00a1:b2c3:0';", "a GUID" },
                        });
}

static void assert_gateway(const char *network, const char *keys, const char *gateway) {
        _cleanup_free_ char *file = xasprintf("%s%s" END, network, keys);
        _cleanup_spec_ Spec *spec = sample_load(file);

        assert_string_equal(ADDRESS_TEXT(&spec->networks->gateway), gateway);
}

TEST(gateways_are_worked_out) {
        assert_gateway(ROCE, "address = '10.0.0.0'; prefix = 31; gateway = 'peer';", "10.0.0.1");
        assert_gateway(ROCE, "address = '10.0.0.255'; prefix = 31; gateway = 'first';", "10.0.0.254");
        assert_gateway(ROCE, "address = '10.0.0.6'; prefix = 30; gateway = 'peer';", "10.0.0.5");
        assert_gateway(ROCE, "address = '10.0.0.70'; prefix = 26; gateway = 'first';", "10.0.0.65");
        assert_gateway(ROCE, "address = '10.0.0.70'; prefix = 26; gateway = 'last';", "10.0.0.126");
        assert_gateway(ROCE, "address = '10.0.0.70'; gateway = '10.0.0.9';", "10.0.0.9");
        assert_gateway(ROCE, "gateway = 'last';", "10.0.0.254");
        assert_gateway(IPV6, "address = 'fd00::3'; prefix = 127; gateway = 'peer';", "fd00::2");
        assert_gateway(IPV6, "address = 'fd00::1'; prefix = 126; gateway = 'peer';", "fd00::2");
        assert_gateway(IPV6, "address = 'fd00::2'; gateway = 'last';", "fd00::ffff:ffff:ffff:ffff");
        assert_gateway(IPV6, "address = 'fd00::2'; gateway = 'fe80::1';", "fe80::1");
}

TEST(addresses_and_gateways_must_fit_the_prefix) {
        ASSERT_REFUSALS(
                ROCE, END,
                {
                        { "address = '10.0.0.0';",
                          "the address 10.0.0.0 is the network address of 10.0.0.0/24" },
                        { "address = '10.0.0.255';", "is the broadcast address of 10.0.0.0/24" },
                        { "address = '10.0.0.7'; prefix = 30; gateway = 'peer';",
                          "broadcast address of 10.0.0.4/30" },
                        { "address = '10.0.0.1'; gateway = 'first';",
                          "the address 10.0.0.1 is also the gateway" },
                        { "address = '10.0.0.1'; prefix = 25; gateway = '10.0.0.200';",
                          "the gateway 10.0.0.200 is outside 10.0.0.0/25" },
                        { "gateway = '10.0.1.1';", "is outside 10.0.0.0/24" },
                        { "gateway = 'fd00::1';", "not of the same IP version" },
                        { "gateway = '10.0.0';", "must be an address" },
                        { "gateway = 'frist';", "did you mean 'first'?" },
                        { "prefix = 29; gateway = 'peer';", "needs a prefix of 31 or 30, not 29" },
                        { "prefix = 32; gateway = 'peer';", "needs a prefix of 31 or 30, not 32" },
                        { "prefix = 31; gateway = 'peer';", "cannot be worked out from 'auto'" },
                        { "prefix = 25;", "cannot be reached without a 'gateway'" },
                        { "prefix = 33;", "from 1 to 32" },
                        { "routes = ['10.8.0.0/13'];", "'routes' needs a 'gateway'" },
                        { "gateway = 'first'; routes = ['0.0.0.0/0'];", "default route" },
                        { "gateway = 'first'; routes = ['fd00::/8'];", "not of the same IP version" },
                });
        assert_refused(IPV6 "address = 'fd00::';" END, "is the network address");
        assert_refused(IPV6 "gateway = 'peer';" END, "a prefix of 127 or 126");
        assert_refused(NETWORK "subnet = '224.0.0.0/24'; address = '224.0.0.1';" END, "multicast");
        assert_accepted(ROCE "prefix = 25; manage = 'rdma';" END);
}

#define BOND V1 "bonds = ({ name = 'bond0'; "
#define LACP BOND "mode = '802.3ad'; members = ['eth1', '18:00.0']; });"

static void assert_bond_options(const char *keys, BondOptions expected) {
        _cleanup_free_ char *file = xasprintf(BOND "members = ['eth1']; %s" END, keys);
        _cleanup_spec_ Spec *spec = sample_load(file);

        assert_memory_equal(&spec->bonds->options, &expected, sizeof(expected));
}

TEST(bonds_are_read) {
        _cleanup_spec_ Spec *spec = sample_load(
                BOND "mode = '802.3AD'; members = ['eth1', '18:00.0', '02:00:5E:00:53:01'];" END);
        const PortMatch *m = spec->bonds->members;

        assert_true(m[0].by == PORT_BY_NETDEV && m[1].by == PORT_BY_PCI && m[2].by == PORT_BY_MAC);
        assert_string_equal(m[2].value, "02:00:5e:00:53:01");

        assert_bond_options("mode = '802.3ad';",
                            (BondOptions){ BOND_802_3AD, 100, LACP_FAST, HASH_LAYER3_4 });
        assert_bond_options("mode = 'balance-xor';",
                            (BondOptions){ BOND_BALANCE_XOR, 100, LACP_SLOW, HASH_LAYER3_4 });
        assert_bond_options("mode = 'active-backup';",
                            (BondOptions){ BOND_ACTIVE_BACKUP, 100, LACP_SLOW, HASH_LAYER2 });
        assert_bond_options(
                "mode = '802.3ad'; miimon = 1; lacp_rate = 'slow'; xmit_hash_policy = 'layer2+3';",
                (BondOptions){ BOND_802_3AD, 1, LACP_SLOW, HASH_LAYER2_3 });
}

TEST(bad_bonds_are_refused) {
        ASSERT_REFUSALS(
                BOND "members = ['eth1']; ", END,
                {
                        { "", "lacks 'mode'" },
                        { "mode = 'balance-rr';", "use 802.3ad, active-backup or balance-xor" },
                        { "mode = 'active_backup';", "did you mean 'active-backup'?" },
                        { "mode = 'balance-xor'; lacp_rate = 'fast';", "'lacp_rate' applies only to" },
                        { "mode = 'active-backup'; xmit_hash_policy = 'layer2';",
                          "'xmit_hash_policy' does not apply" },
                        { "mode = '802.3ad'; miimon = 0;", "from 1 to 60000" },
                });
        ASSERT_REFUSALS(BOND "mode = '802.3ad'; members = ", END,
                        {
                                { "[];", "at least one member" },
                                { "['a b'];", "a PCI address, a MAC address or a link name" },
                                { "['18:00.0', '0000:18:00.0'];",
                                  "0000:18:00.0 is already a member of bond 'bond0'" },
                                { "['bond0'];", "bond0 is a bond, so it cannot be a member" },
                                { "['a']; }, { name = 'b'; mode = '802.3ad'; members = ['a'];",
                                  "a is already a member of bond 'bond0'" },
                                { "['a']; }, { name = 'BOND0'; mode = '802.3ad'; members = ['b'];",
                                  "duplicate bond 'BOND0'" },
                        });
        ASSERT_REFUSALS(
                LACP "networks = ({ name = 'a'; subnet = '10.0.0.0/24'; ", END,
                {
                        { "port = { netdev = 'eth1'; };",
                          "eth1 is a member of bond 'bond0', so network 'a' cannot use it" },
                        { "port = { bond = 'bnod0'; };", "unknown bond 'bnod0'; did you mean 'bond0'?" },
                        { "port = { bond = 'uplink'; }; }); nodes = ({ name = 'n1';",
                          "unknown bond 'uplink'; add it to 'bonds'" },
                        { "port = { bond = 'bond0'; }; link = 'infiniband';",
                          "only in mode 'active-backup'" },
                });
        assert_limit(BOND "mode = '802.3ad'; members = [", "'e#'", ",", 32, "];" END, "the limit is 32");
        assert_limit(V1 "bonds = (", "{ name = 'b#'; mode = '802.3ad'; members = ['e#']; }", ",", 64, ");",
                     "the limit is 64");
}

TEST(a_node_gets_only_the_bonds_that_concern_it) {
        _cleanup_spec_ Spec *spec = sample_load(
                V1
                "bonds = ({ name = 'theirs'; mode = '802.3ad'; members = ['eth1']; },"
                "         { name = 'ours'; mode = '802.3ad'; members = ['eth1']; },"
                "         { name = 'plain'; mode = '802.3ad'; members = ['eth2']; });"
                "networks = ({ name = 'a'; subnet = '10.0.0.0/24'; port = { bond = 'Theirs'; }; },"
                "            { name = 'b'; subnet = '10.0.1.0/24'; port = { netdev = 'ours'; }; });"
                "nodes = ({ name = 'n1'; addresses = { b = 'auto'; }; }, { name = 'n2'; addresses = { a = 'auto'; }; });");

        assert_int_equal(spec->n_bonds, 2);
        assert_string_equal(spec->bonds[0].name, "ours");
        assert_string_equal(spec->bonds[1].name, "plain");
        assert_int_equal(spec->networks[1].port.by, PORT_BY_BOND);
}

TEST(virtual_functions_are_read) {
        _cleanup_spec_ Spec *spec = sample_load(LACP "sriov = ({ port = { pci = '19:00.0'; }; vfs = 4; });");

        assert_int_equal(spec->n_sriov, 1);
        assert_string_equal(spec->sriov->port.value, "0000:19:00.0");
        assert_int_equal(spec->sriov->vfs, 4);

        ASSERT_REFUSALS(
                LACP "sriov = ({ ", END,
                {
                        { "port = { pci = '0000:18:00.0'; }; vfs = 4;", "is a member of bond 'bond0'" },
                        { "port = { bond = 'bond0'; }; vfs = 4;", "a bond cannot have virtual functions" },
                        { "port = { netdev = 'bond0'; }; vfs = 4;", "a bond cannot have virtual functions" },
                        { "port = { guid = '0002:c903:00a1:b2c3'; }; vfs = 4;",
                          "name it by netdev, pci or mac" },
                        { "port = { netdev = 'a'; }; vfs = 65536;", "from 0 to 65535" },
                        { "port = { netdev = 'a'; };", "lacks 'vfs'" },
                        { "port = { netdev = 'a'; }; vfs = 1; }, { port = { netdev = 'a'; }; vfs = 2;",
                          "duplicate 'sriov' port 'a'" },
                });
}

#define SHARED                                                                                  \
        ROCE "port = { netdev = 'eth0'; }; roce = 'v2'; dscp = 26; pfc = [3]; mtu = 4200; },\n" \
             "{ name = 'b'; subnet = '10.0.1.0/24'; port = { netdev = 'eth0'; }; vlan = 7; "

TEST(networks_on_one_port_must_agree) {
        ASSERT_REFUSALS(
                SHARED, END,
                {
                        { "dscp = 24;",
                          ":2: on node 'n1', networks 'a' and 'b' share the port eth0, which can have only one 'dscp'" },
                        { "dscp = 26; priority = 4;", "only one 'priority'" },
                        { "roce = 'v1';", "only one 'roce'" },
                        { "link = 'iwarp'; soft = 'siw';", "only one 'link'" },
                        { "manage = false;", "only one 'manage'" },
                        { "takeover = true;", "only one 'takeover'" },
                });
        assert_accepted(SHARED "mtu = 9000; pfc = [4];" END);
        assert_accepted(SHARED "link = 'ip';" END);

        /* No node is on both. */
        assert_accepted(
                SHARED
                "dscp = 24;" END
                "nodes = ({ name = 'n1'; addresses = { a = 'auto'; }; }, { name = 'n2'; addresses = { b = 'auto'; }; });");
}

TEST(networks_are_bounded) {
        assert_limit(V1 "networks = (", "{ name = 'n#'; link = 'infiniband'; }", ",", NETWORKS_MAX, ");",
                     "'networks' has 257 entries; the limit is 256");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_network_has_defaults),
                cmocka_unit_test(every_key_is_read),
                cmocka_unit_test(priority_follows_dscp_only_with_pfc),
                cmocka_unit_test(other_link_types_are_read),
                cmocka_unit_test(bad_keys_are_refused),
                cmocka_unit_test(keys_must_suit_the_link),
                cmocka_unit_test(ports_are_spelt_as_the_kernel_does),
                cmocka_unit_test(gateways_are_worked_out),
                cmocka_unit_test(addresses_and_gateways_must_fit_the_prefix),
                cmocka_unit_test(bonds_are_read),
                cmocka_unit_test(bad_bonds_are_refused),
                cmocka_unit_test(a_node_gets_only_the_bonds_that_concern_it),
                cmocka_unit_test(virtual_functions_are_read),
                cmocka_unit_test(networks_on_one_port_must_agree),
                cmocka_unit_test(networks_are_bounded),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
