/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/file.h"
#include "config-support.h"

static void make_drop_ins(void) {
        sample_write("rdmad.conf",
                     V1 "cluster = { name = 'main'; }; modules = ['m']; memlock = { units = ['a']; };");
        assert_int_equal(mkdir("conf.d", 0755), 0);
}

static Sources *read_sources(const char *path) {
        Sources *sources = NULL;

        assert_int_equal(sources_read(path, &sources, NULL), 0);
        return sources;
}

static Spec *load(Sources *sources) {
        Spec *spec = NULL;

        assert_int_equal(config_load(sources, &(Identity){ .name = "n1" }, &spec, NULL), 0);
        return spec;
}

TEST(drop_ins_merge_in_byte_order) {
        make_drop_ins();
        sample_write("conf.d/9.conf",
                     "cluster = { name = 'nine'; }; modules = ['nine']; memlock = { units = ['b']; };");
        sample_write("conf.d/10.conf",
                     V1 "cluster = { name = 'ten'; }; modules = ('ten'); memlock = { limit = '1M'; };");
        sample_write("conf.d/empty.conf", "");
        sample_write("conf.d/.hidden.conf", "junk");
        sample_write("conf.d/old.conf.bak", "junk");

        _cleanup_spec_ Spec *spec = sample_load_file("rdmad.conf", "n1");
        assert_string_equal(spec->cluster, "nine");
        assert_string_equal(strings_join(spec->arena, &spec->modules, " "), "m ten nine");
        assert_true(spec->memlock.limit == 1 << 20 && spec->memlock.units.n == 2);

        assert_int_equal(rename("rdmad.conf", "other.conf"), 0);
        _cleanup_spec_ Spec *other = sample_load_file("other.conf", "n1");
        assert_string_equal(other->cluster, "main");
}

TEST(an_error_names_its_drop_in) {
        make_drop_ins();
        sample_write("conf.d/a.conf", "\nmodules = ['a b'];");
        assert_file_refused("./rdmad.conf", "./conf.d/a.conf:2: each entry of 'modules'");
        sample_write("conf.d/a.conf", "modules = 'a';");
        assert_file_refused("rdmad.conf", "conf.d/a.conf:1: 'modules' has another type at rdmad.conf:1");
        sample_write("conf.d/a.conf", "version = 2;");
        assert_file_refused("rdmad.conf", "conf.d/a.conf:1: version 2");
}

TEST(odd_files_do_not_hang) {
        Sources *sources = NULL;

        assert_int_equal(sources_read("rdmad.conf", &sources, NULL), -ENOENT);
        assert_file_refused(".", "it is a directory");
        assert_int_equal(mkfifo("rdmad.conf", 0644), 0);
        assert_file_refused("rdmad.conf", "rdmad.conf: it is not a regular file");
        assert_int_equal(rename("rdmad.conf", "fifo"), 0);
        assert_refused(V1 "nodes_file = 'fifo';", "fifo: it is not a regular file");
        assert_refused(V1 "nodes_file = '.';", "it is a directory");

        make_drop_ins();
        assert_int_equal(symlink("../fifo", "conf.d/a.conf"), 0);
        assert_file_refused("rdmad.conf", "conf.d/a.conf: it is not a regular file");
        assert_int_equal(unlink("fifo"), 0);
        assert_file_refused("rdmad.conf", "cannot read conf.d/a.conf: No such file");
        assert_int_equal(mkdir("fifo", 0755), 0);
        assert_file_refused("rdmad.conf", "conf.d/a.conf: it is a directory");
}

TEST(a_pipe_that_a_person_names_is_read) {
        static const char text[] = "version = 1; cluster = { name = \"piped\"; };";
        int fds[2];

        assert_int_equal(pipe(fds), 0);
        assert_int_equal(fd_write(fds[1], text, strlen(text)), 0);
        close(fds[1]);

        _cleanup_free_ char *path = xasprintf("/dev/fd/%d", fds[0]);
        _cleanup_spec_ Spec *spec = sample_load_file(path, "n1");
        assert_string_equal(spec->cluster, "piped");
        close(fds[0]);
}

TEST(size_is_bounded_over_all_files) {
        make_drop_ins();
        sample_write("conf.d/a.conf", "#");
        assert_int_equal(truncate("rdmad.conf", CONFIG_SIZE_MAX - 1), 0);
        sources_free(read_sources("rdmad.conf"));

        sample_write("conf.d/a.conf", "##");
        assert_file_refused("rdmad.conf",
                            "conf.d/a.conf: the configuration is larger than the limit of 64 MiB");
}

TEST(files_are_bounded) {
        make_drop_ins();
        for (int i = 1; i < 1024; i++) {
                _cleanup_free_ char *path = xasprintf("conf.d/%d.conf", i);

                sample_write(path, "");
        }
        sources_free(read_sources("rdmad.conf"));

        sample_write("conf.d/a.conf", "");
        assert_file_refused("rdmad.conf", "at most 1024 files");
}

static uint64_t digest_of(const char *path) {
        _cleanup_(sources_freep) Sources *sources = read_sources(path);

        spec_free(load(sources));
        return sources_digest(sources);
}

TEST(what_is_stored_loads_without_the_files) {
        _cleanup_(sources_freep) Sources *sources = NULL, *restored = NULL;
        bool forced = false;

        make_drop_ins();
        sample_write("conf.d/a.conf", "nodes_file = 'a.csv'; # caf\xe9");
        sample_write("conf.d/b.conf", "nodes_file = '../b.csv';");
        sample_write("conf.d/a.csv", "name\nn1\n");
        sample_write_bytes("b.csv", "\xff\xfen\0a\0m\0e\0\n\0x\0", 14);

        sources = read_sources("rdmad.conf");
        spec_free(load(sources));
        assert_int_equal(sources_store(sources, true, "state/stored", NULL), 0);
        assert_int_equal(digest_of("rdmad.conf"), sources_digest(sources));

        sample_write("conf.d/a.csv", "name\nn2\n");
        assert_int_not_equal(digest_of("rdmad.conf"), sources_digest(sources));
        assert_int_equal(unlink("b.csv"), 0);

        assert_int_equal(sources_restore("state/stored", &restored, &forced, NULL), 0);
        _cleanup_spec_ Spec *spec = load(restored);
        assert_nodes(spec, "0:n1, 1:x");
        assert_true(forced && sources_digest(restored) == sources_digest(sources));
}

static Sources *store_and_restore(Sources *sources) {
        Sources *restored = NULL;
        bool forced = true;

        assert_int_equal(sources_store(sources, false, "stored", NULL), 0);
        assert_int_equal(sources_restore("stored", &restored, &forced, NULL), 0);
        assert_false(forced);
        sources_free(sources);
        return restored;
}

TEST(what_is_restored_reads_no_file) {
        _cleanup_(sources_freep) Sources *empty = store_and_restore(sources_new_empty());
        _cleanup_(sources_freep) Sources *early = store_and_restore(
                sources_new_from_text("t.conf", V1 "nodes_file = \"n.csv\";"));
        Spec *spec = NULL;
        Error error;

        assert_true(sources_are_empty(empty) && !sources_are_empty(early));

        sample_write("n.csv", "name\nn1\n");
        assert_int_equal(config_load(early, &(Identity){}, &spec, &error), -EINVAL);
        assert_contains(error.message, "n.csv is not in the stored configuration");
}

TEST(the_owner_is_stored_and_leaves_the_digest_alone) {
        _cleanup_(sources_freep) Sources *plain = store_and_restore(sources_new_from_text("t.conf", V1));

        assert_null(plain->node);

        FOREACH(name, ((const char *[]){ "", "n1" }), 2) {
                Sources *sources = sources_new_from_text("t.conf", V1);

                sources_set_owner(sources, *name, *name);
                _cleanup_(sources_freep) Sources *restored = store_and_restore(sources);
                assert_string_equal(restored->node, *name);
                assert_true(streq(restored->row, isempty(*name) ? NULL : *name));
                assert_string_equal(restored->first->path, "t.conf");
                assert_true(sources_digest(restored) == sources_digest(plain));
        }
}

TEST(damage_is_noticed) {
        _cleanup_free_ char *data = NULL;
        Sources *sources = NULL;
        size_t size = 0;
        Error error;

        assert_int_equal(sources_restore("stored", &sources, NULL, NULL), -ENOENT);
        sources_free(store_and_restore(sources_new_from_text("t.conf", V1)));
        assert_int_equal(file_read("stored", 4096, &data, &size), 0);
        assert_non_null(
                startswith(data, "rdmad-sources 1\nforced 0\nconfig 6\nt.conf\ntext 13\n" V1 "\ndigest "));

        for (size_t cut = 0; cut < size; cut++) {
                sample_write_bytes("stored", data, cut);
                assert_int_equal(sources_restore("stored", &sources, NULL, NULL), -EBADMSG);
        }

        *strchr(data, ';') = ' ';
        sample_write_bytes("stored", data, size);
        assert_int_equal(sources_restore("stored", &sources, NULL, &error), -EBADMSG);
        assert_string_equal(error.message, "stored: the stored configuration is damaged");

        sample_write("stored", "rdmad-sources 2\n");
        assert_int_equal(sources_restore("stored", &sources, NULL, &error), -EPROTONOSUPPORT);
        assert_contains(error.message, "needs a newer rdmad");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                TEST_IN_DIRECTORY(drop_ins_merge_in_byte_order),
                TEST_IN_DIRECTORY(an_error_names_its_drop_in),
                TEST_IN_DIRECTORY(odd_files_do_not_hang),
                cmocka_unit_test(a_pipe_that_a_person_names_is_read),
                TEST_IN_DIRECTORY(size_is_bounded_over_all_files),
                TEST_IN_DIRECTORY(files_are_bounded),
                TEST_IN_DIRECTORY(what_is_stored_loads_without_the_files),
                TEST_IN_DIRECTORY(what_is_restored_reads_no_file),
                TEST_IN_DIRECTORY(the_owner_is_stored_and_leaves_the_digest_alone),
                TEST_IN_DIRECTORY(damage_is_noticed),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
