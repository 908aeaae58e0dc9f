/* SPDX-License-Identifier: MIT */

/* Observing through libibverbs, which is replaced here by a device in switchdev mode. */

#include <infiniband/verbs.h>
#include <poll.h>

#include "host/verbs.h"
#include "tests/unit/unit.h"

#define PORTS 300

static struct ibv_device handle, *handles[] = { &handle, NULL };
static struct ibv_context the_context;
static bool has_gone, was_interrupted;

struct ibv_device **ibv_get_device_list(int *n) {
        return handles;
}

void ibv_free_device_list(struct ibv_device **list) {
}

int ibv_get_device_index(struct ibv_device *device) {
        return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
        was_interrupted = has_gone && poll(NULL, 0, 5000) < 0;
        return has_gone ? NULL : &the_context;
}

int ibv_close_device(struct ibv_context *context) {
        return 0;
}

int(ibv_query_port)(struct ibv_context *context, uint8_t port_num, struct _compat_ibv_port_attr *port_attr) {
        ((struct ibv_port_attr *) port_attr)->active_mtu = IBV_MTU_1024;
        return port_num == 0 ? EINVAL : 0;
}

static Host *observe(void) {
        Host *host = host_new();
        Device *device = host_add_device(host, "mlx5_0");

        device->index = 0;
        for (uint32_t number = 1; number <= PORTS; number++)
                (void) device_add_port(host, device, number);
        verbs_observe(host);
        return host;
}

TEST(ports_above_255_are_left_to_netlink) {
        _cleanup_(host_freep) Host *host = observe();

        assert_null(host->devices->no_verbs);
        assert_int_equal(device_port(host->devices, 255)->mtu, 1024);
        assert_int_equal(device_port(host->devices, 257)->mtu, -1);
}

TEST(a_device_that_has_gone_is_not_waited_for) {
        has_gone = true;
        _cleanup_(host_freep) Host *host = observe();

        assert_true(was_interrupted);
        assert_non_null(host->devices->no_verbs);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(ports_above_255_are_left_to_netlink),
                cmocka_unit_test(a_device_that_has_gone_is_not_waited_for),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
