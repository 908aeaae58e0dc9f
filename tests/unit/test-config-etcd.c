/* SPDX-License-Identifier: MIT */

#include "config-support.h"

TEST(the_probe_is_on_unless_turned_off) {
        _cleanup_spec_ Spec *plain = sample_load(V1), *off = sample_load(V1 "cluster = { probe = false; };");

        assert_true(plain->probe);
        assert_false(off->probe);
        assert_int_equal(plain->etcd.n_endpoints, 0);
}

#define ETCD "etcd = { endpoints = ['https://e:2379']; "
#define NODES "nodes = ( { name = 'n1'; roles = ['worker']; }, { name = 'n2'; roles = ['meta']; } ); "

TEST(there_are_defaults) {
        _cleanup_spec_ Spec *spec = sample_load(V1 "cluster = { name = 'lab'; }; " ETCD "};");
        _cleanup_spec_ Spec *nameless = sample_load(V1 ETCD "};");

        assert_string_equal(spec->etcd.prefix, "/rdmad/lab/");
        assert_string_equal(nameless->etcd.prefix, "/rdmad/default/");
        assert_int_equal(spec->etcd.lease, 30);
        assert_false(spec->etcd.watch_is_limited);
}

TEST(every_key_is_read) {
        _cleanup_spec_ Spec *spec = sample_load(
                V1 NODES
                "etcd = { endpoints = ['https://e/', 'https://[2001:db8::1]:2379']; prefix = '/p'; lease = 2;"
                "watch = ['Meta']; ca = '/a'; certificate = '/c'; key = 'k'; user = 'u'; password_file = 'p'; };");
        const EtcdSpec *etcd = &spec->etcd;

        assert_int_equal(etcd->n_endpoints, 2);
        assert_string_equal(etcd->endpoints[0], "https://e");
        assert_string_equal(etcd->endpoints[1], "https://[2001:db8::1]:2379");
        assert_string_equal(etcd->prefix, "/p/");
        assert_int_equal(etcd->lease, 2);
        assert_true(etcd->watch_is_limited && strings_contain(&etcd->watch, "Meta"));
        assert_string_equal(etcd->ca, "/a");
        assert_string_equal(etcd->certificate, "/c");
        assert_string_equal(etcd->key, "k");
        assert_string_equal(etcd->user, "u");
        assert_string_equal(etcd->password_file, "p");
}

TEST(an_override_limits_the_watch) {
        const char *text = V1 NODES ETCD
                "}; overrides = ( { match = { role = 'worker'; }; etcd = { watch = []; }; } );";
        _cleanup_spec_ Spec *worker = sample_load_as(text, "n1"), *meta = sample_load_as(text, "n2");

        assert_true(worker->etcd.watch_is_limited && worker->etcd.watch.n == 0);
        assert_false(meta->etcd.watch_is_limited);
}

TEST(mistakes_are_refused) {
        ASSERT_REFUSALS(
                V1 NODES, "",
                {
                        { "cluster = { probe = 0; };", "'probe' must be true or false" },
                        { "etcd = { };", "'etcd' lacks 'endpoints'" },
                        { "etcd = { endpoints = []; };", "must be a list of URLs" },
                        { "etcd = { endpoints = ['etcd1']; };", "must be a URL" },
                        { "etcd = { endpoints = ['']; };", "must be a URL" },
                        { "etcd = { endpoints = ['http://']; };", "must be a URL" },
                        { "etcd = { endpoints = ['file:///etc/passwd']; };", "must be a URL" },
                        { "etcd = { endpoints = ['http://e/v3']; };", "must be a URL" },
                        { "etcd = { endpoints = ['http://e:65536']; };", "must be a URL" },
                        { "etcd = { endpoints = ['http://[::1']; };", "must be a URL" },
                        { "etcd = { endpoints = ['http://e']; ca = '/a'; };", "must be an https URL" },
                        { ETCD "lease = 1; };", "from 2 to 3600" },
                        { ETCD "prefix = 'a b'; };", "'prefix' must be" },
                        { ETCD "ca = 'tls/ca.pem'; };",
                          "an absolute path, or the name of a systemd credential" },
                        { ETCD "certificate = '/c'; };", "lacks 'key'" },
                        { ETCD "user = 'u'; };", "lacks 'password_file'" },
                        { ETCD "watch = ['mtea']; };", "unknown role 'mtea'" },
                        { ETCD "}; overrides = ( { match = { name = 'n2'; }; etcd = { lease = 5; }; } );",
                          "unknown key 'lease'" },
                        { "overrides = ( { match = { name = 'n2'; }; etcd = { watch = []; }; } );",
                          "no 'etcd' at the top level" },
                });
}

TEST(a_password_is_refused_and_not_quoted) {
        static const char *const texts[] = {
                "version = 1; etcd = { password = \"hunter2\"; };",
                "version = 1; etcd = { endpoints = [\"https://u:hunter2@e\"]; };",
                "version = 1; etcd = { user = \"u:hunter2\"; };",
        };

        FOREACH(text, texts, ELEMENTSOF(texts)) {
                _cleanup_(sources_freep) Sources *sources = sources_new_from_text("t.conf", *text);
                Spec *spec = NULL;
                Error error;

                assert_int_equal(config_load(sources, &(Identity){ .name = "n1" }, &spec, &error), -EINVAL);
                assert_contains(error.message, "password_file");
                assert_null(strstr(error.message, "hunter2"));
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(the_probe_is_on_unless_turned_off),
                cmocka_unit_test(there_are_defaults),
                cmocka_unit_test(every_key_is_read),
                cmocka_unit_test(an_override_limits_the_watch),
                cmocka_unit_test(mistakes_are_refused),
                cmocka_unit_test(a_password_is_refused_and_not_quoted),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
