/* SPDX-License-Identifier: MIT */

/* The files in etc/examples say what their comments promise. */

#include "config-support.h"

#define EXAMPLES "etc/examples/"

static const NetworkSpec *joined(const Spec *spec, const char *name, const char *address) {
        const NetworkSpec *network = spec_find_network(spec, name);

        assert_non_null(network);
        assert_true(network->joined);
        assert_string_equal(ADDRESS_TEXT(&network->address), address);
        return network;
}

TEST(desk) {
        _cleanup_spec_ Spec *left = sample_load_file(EXAMPLES "desk.conf", "left");
        _cleanup_spec_ Spec *right = sample_load_file(EXAMPLES "desk.conf", "right");

        assert_string_equal(joined(left, "cable", "192.168.100.1")->port.value, "enp1s0");
        assert_string_equal(joined(right, "cable", "192.168.100.2")->port.value, "enp2s0");
        assert_string_equal(right->networks->soft, "rxe");
        assert_true(right->memlock.limit == MEMLOCK_UNLIMITED);
}

TEST(gpu_rails) {
        _cleanup_spec_ Spec *spec = sample_load_file(EXAMPLES "gpu-rails.conf", "gpu128");
        const NetworkSpec *rail = joined(spec, "rail7", "10.7.0.255");

        assert_true(spec->roster.n_nodes == 128 && spec->roster.n_endpoints == 128 * 9);
        assert_string_equal(ADDRESS_TEXT(&rail->gateway), "10.7.0.254");
        assert_true(rail->prefix == 31 && network_tos(rail) == 106 && rail->priority == 3 &&
                    rail->pfc == 1 << 3);
        assert_int_equal(joined(spec, "boot", "172.16.1.128")->link, LINK_IP);
        assert_ptr_equal(roster_find(&spec->roster, "10.3.0.3"), roster_find(&spec->roster, "gpu002"));
        assert_string_equal(spec->memlock.units.items[0], "slurmd.service");
        assert_int_equal(spec->modules.n, 0);
}

TEST(infiniband) {
        _cleanup_spec_ Spec *spec = sample_load_file(EXAMPLES "infiniband.conf", "cn07");
        const Roster *roster = &spec->roster;
        Address gid = endpoint_gid(roster, node_endpoint(roster, roster_find(roster, "head"), 0));

        assert_int_equal(joined(spec, "compute", "10.10.0.7")->pkey, 0x8001);
        assert_int_equal(joined(spec, "storage", "10.20.0.7")->pkey, 0x8002);
        assert_string_equal(GID_TEXT(&gid), "fe80:0000:0000:0000:0002:c903:00a1:b2c3");
        assert_int_equal(roster->n_nodes, 35);
}

TEST(storage) {
        _cleanup_spec_ Spec *server = sample_load_file(EXAMPLES "storage.conf", "store4");
        _cleanup_spec_ Spec *client = sample_load_file(EXAMPLES "storage.conf", "client16");

        assert_int_equal(joined(server, "front", "10.30.0.4")->vlan, 30);
        assert_int_equal(joined(server, "replication", "fd00:40::4")->vlan, 40);
        assert_true(server->n_bonds == 1 && server->bonds->n_members == 2 &&
                    server->hugepages->numa == NUMA_NIC);
        assert_string_equal(joined(client, "front", "10.30.0.116")->port.value, "ens1np0");
        assert_true(client->n_bonds == 0 && client->n_hugepages == 0);
}

TEST(smartnic) {
        _cleanup_spec_ Spec *host = sample_load_file(EXAMPLES "smartnic.conf", "host2");
        _cleanup_spec_ Spec *nic = sample_load_file(EXAMPLES "smartnic.conf", "host2-nic");

        assert_string_equal(host->firmware->mstconfig[1].value, "8");
        assert_string_equal(joined(nic, "data", "10.50.0.102")->port.value, "enp3s0f0s0");
        assert_string_equal(roster_string(&nic->roster, nic->self->host), "host2");
        assert_true(nic->self->id == 101 && nic->n_firmware == 0 && nic->hugepages->count == 512);
}

TEST(inventory) {
        _cleanup_spec_ Spec *spec = sample_load_file(EXAMPLES "inventory.conf", "meta");

        assert_int_equal(spec->roster.n_nodes, 6);
        assert_int_equal(joined(spec, "rail1", "10.61.0.2")->mtu, 4200);
        assert_true(node_has_role(&spec->roster, spec->self, "metadata"));
        assert_int_equal(roster_find(&spec->roster, "login")->n_endpoints, 1);
        assert_ptr_equal(roster_find(&spec->roster, "10.61.0.14"), roster_find(&spec->roster, "work4"));
}

TEST(lab) {
        _cleanup_spec_ Spec *spec = sample_load_file(EXAMPLES "lab.conf", "node2");

        assert_string_equal(joined(spec, "rail0", "192.0.2.2")->soft, "rxe");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(desk),    cmocka_unit_test(gpu_rails), cmocka_unit_test(infiniband),
                cmocka_unit_test(storage), cmocka_unit_test(smartnic),  cmocka_unit_test(inventory),
                cmocka_unit_test(lab),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
