/* SPDX-License-Identifier: MIT */

#include "config-support.h"

#define NETWORKS \
        V1 "networks = ({ name = 'rail0'; subnet = '10.0.0.0/24'; }, { name = 'rail1'; subnet = '10.0.1.0/24'; });"

static void write_files(const char *csv) {
        sample_write("t.conf", NETWORKS "nodes_file = 'n.csv';");
        sample_write("n.csv", csv);
}

TEST(spreadsheets_give_the_clean_result) {
        static const char *const files[] = {
                "name,roles,host,rail0\nn1,a b,,10.0.0.1\nn2,,n1,\n",
                "\xef\xbb\xbfName;Roles;Host;RAIL0\r\nn1;a,b;;10.0.0.1\r\n;;;\r\nn2;;n1;",
                "sep=;\n'name';'roles';'host';'rail0'\n'n1';'a;b';'';'10.0.0.1'\n\n'n2';'';'n1';''\n\n",
                "name\troles\thost\trail0\nn1\ta, b\t\t10.0.0.1\nn2\t\tn1\n",
                "Our 'lab, by name;,,\n\n,rail0, host ,roles,name,,\n, 10.0.0.1 ,, 'a,\nb' ,n1,,\n# spare\n,,n1,,n2,,\n",
        };

        FOREACH(file, files, ELEMENTSOF(files)) {
                write_files(*file);

                _cleanup_spec_ Spec *spec = sample_load_file("t.conf", "n1");
                assert_nodes(spec, "0:n1 10.0.0.1, 1:n2@n1");
                assert_memory_equal(roster_string(&spec->roster, spec->self->roles), "a\0b\0", 5);
        }
}

TEST(rows_follow_those_of_the_list) {
        sample_write("t.conf", NETWORKS "nodes_file = ['n.csv', 'm.csv']; nodes = ({ name = 'head'; });");
        sample_write("n.csv", "name,id,retired,rail1\nn[1,3],,FALSE,10.0.1.[1,3]\nold,10,yes,10.0.1.9\n");
        sample_write("m.csv", "name\nlast\n");

        _cleanup_spec_ Spec *spec = sample_load_file("t.conf", "n1");
        assert_nodes(spec, "0:head, 1:n1 10.0.1.1, 2:n3 10.0.1.3, 11:last");
}

TEST(bad_files_are_refused) {
        static const Refusal refusals[] = {
                { "", "n.csv:1: found no header with a column 'name'" },
                { "n1,10.0.0.1\n", "n.csv:1: found no header" },
                { "Title\nname,rial0\n", "n.csv:2: unknown column 'rial0'; did you mean 'rail0'?" },
                { "name,role\n", "did you mean 'roles'?" },
                { "name,comment\n", "the choices are name, roles, host, id, retired, rail0, rail1" },
                { "name,rail0,RAIL0\n", "duplicate column 'RAIL0'" },
                { "name,roles\nn1,a,b\n", "n.csv:2: 'b' is in column 3, which has no title" },
                { "name,roles\n,a\n", "n.csv:2: this row has no name" },
                { "name,roles\nn1,'a\nn2,b\n", "n.csv:2: this quote is never closed" },
                { "name,roles\nn1,'a'b\n", "text follows the closing quote" },
                { "name,roles\nn1,'a''b'\n", "not 'a'b'" },
                { "name,roles\nn1,'a\nb'\nN1,c\n", "n.csv:4: duplicate node 'N1'; the first is at n.csv:2" },
                { "name,rail0\nn1,10.0.1.1\n", "n.csv:2: 10.0.1.1 is outside 10.0.0.0/24" },
                { "name,rail0\nn1,10.0.0.1\u00a0\n", "(it contains a no-break space)" },
                { "name,id\nn1,1.0\n", "'id' must be a number" },
                { "name,retired\nn1,x\n", "'retired' must be true or false" },
        };

        FOREACH(refusal, refusals, ELEMENTSOF(refusals)) {
                write_files(refusal->text);
                assert_file_refused("t.conf", refusal->message);
        }

        sample_write("t.conf",
                     V1 "networks = ({ name = 'host'; link = 'infiniband'; }); nodes_file = 'n.csv';");
        sample_write("n.csv", "name,host\n");
        assert_file_refused("t.conf", "could also mean the network of that name");
        assert_refused(V1 "nodes_file = 'none.csv';", "t.conf:1: cannot read none.csv: No such file");
        assert_refused(V1 "nodes_file = '';", "the path of a CSV file");
}

static void assert_csv_limit(const char *before, const char *item, size_t limit, const char *after,
                             uint32_t n_nodes, const char *message) {
        _cleanup_free_ char *at = sample_repeat(before, item, "", limit, after),
                            *past = sample_repeat(before, item, "", limit + 1, after);

        write_files(at);
        _cleanup_spec_ Spec *spec = sample_load_file("t.conf", "n1");
        assert_int_equal(spec->roster.n_nodes, n_nodes);

        write_files(past);
        assert_file_refused("t.conf", message);
}

TEST(files_are_bounded) {
        assert_csv_limit("name\n", "n#\n", NODES_MAX, "", NODES_MAX,
                         "n.csv:100002: the cluster has more nodes than the limit of 100000");
        assert_csv_limit("", "title\n", 31, "name\nn1\n", 1, "in the first 32 lines");
        assert_csv_limit("name\nn1", ",", 1023, "\n", 1, "more cells than the limit of 1024");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                TEST_IN_DIRECTORY(spreadsheets_give_the_clean_result),
                TEST_IN_DIRECTORY(rows_follow_those_of_the_list),
                TEST_IN_DIRECTORY(bad_files_are_refused),
                TEST_IN_DIRECTORY(files_are_bounded),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
