/* SPDX-License-Identifier: MIT */

#include "config-support.h"

TEST(the_probe_is_on_unless_turned_off) {
        _cleanup_spec_ Spec *plain = sample_load(V1), *off = sample_load(V1 "cluster = { probe = false; };");

        assert_true(plain->probe);
        assert_false(off->probe);
        assert_int_equal(plain->etcd.n_endpoints, 0);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(the_probe_is_on_unless_turned_off),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
