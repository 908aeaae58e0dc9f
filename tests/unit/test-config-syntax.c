/* SPDX-License-Identifier: MIT */

/* Files as people save them, and what libconfig would misread. */

#include "base/utf8.h"
#include "config-support.h"
#include "config/value.h"

static void assert_clean_result(const char *text) {
        _cleanup_spec_ Spec *spec = sample_load(text);

        assert_string_equal(spec->cluster, "lab");
        assert_int_equal(spec->modules.n, 2);
        assert_string_equal(spec->modules.items[1], "b");
}

TEST(harmless_spellings_give_the_clean_result) {
        assert_clean_result(
                "\xef\xbb\xbfversion = 1;\r\ncluster = { name = 'lab'; };\r\nmodules = ['a', 'b'];\r\n");
        assert_clean_result("version = 1; # old Mac\rcluster = { name = 'lab'; };\rmodules = ['a', 'b'];");
        assert_clean_result(
                V1 "cluster = { name = ' lab\t'; }; modules = ['a', 'b', /* ] */\n ]; # no newline");
        assert_clean_result(
                "version: 1L\ncluster: { name: 'l\\x61b', }\nmodules: ('a', 'b',) // caf\xe9 ' /*");
        assert_clean_result(
                V1 "/* @include 'x'\n */ cluster = { name = 'lab' } modules = ['a' # one\n, 'b'\n]");
}

TEST(comment_signs_in_a_string_are_text) {
        _cleanup_spec_ Spec *spec = sample_load(
                V1 "nodes = ({ name = 'n1'; labels = { a = '#1 /* \\'x\\' // \\\\'; }; },);");

        assert_string_equal(roster_string(&spec->roster, spec->self->labels) + 2, "#1 /* \"x\" // \\");
}

TEST(what_libconfig_would_misread_is_refused) {
        ASSERT_REFUSALS(
                V1 "\n", "\nmodules = [];",
                {
                        { "/* never closed", ":2: this comment is never closed" },
                        { "' stray", ":2: expected a key, not `'`" },
                        { "cluster = { name = 'lab; };",
                          ":2: the string 'lab; }; is not closed on its line" },
                        { "@include '/'", ":2: @include is not supported" },
                        { "sysctl = ['a' 'b'];", ":2: two strings follow each other; is a comma missing?" },
                        { "sysctl = ['a'\n'b'];", ":3: two strings follow each other" },
                        { "x = 4294967297;", "the number 4294967297 is too large" },
                        { "x = 2147483648;", "too large" },
                        { "x = 2147483647;", "unknown key 'x'" },
                        { "x = 4294967297L;", "too large" },
                        { "x = 0x0002c90300a1b2c3;", "write sizes and GUIDs as strings" },
                        { "x = 0xFFFFFFFF;", "too large" },
                        { "x = 99999999999999999999L;", "too large" },
                        { "x = 010;", "010 has a leading zero" },
                        { "x = 'x\\x00y';", "cannot contain \\x00" },
                        { "x = 'C:\\dir';", "unknown escape" },
                });
}

TEST(a_syntax_error_names_its_cause) {
        ASSERT_REFUSALS(
                V1 "\n", "",
                {
                        { "x = roce;",
                          ":2: roce is not a whole number, true or false; a string needs double quotes" },
                        { "x = 2M;", "2M is not a whole number" },
                        { "x = 1.5;", "1.5 is not a whole number" },
                        { "x = 10.0.0.0/8;", "10.0.0.0/8 is not a whole number" },
                        { "x = `a`;", "strings take double quotes" },
                        { "x = \u201clab\u201d;", ":2: a curly quote" },
                        { "x = 'lab\u201d;", "(it contains a curly quote)" },
                        { "x\u00a0= 1;", ":2: a no-break space" },
                        { "cluster = { name = 'lab\u00a0'; };", "(it contains a no-break space)" },
                        { "x = \xe9;", "not the byte 0xe9" },
                        { "x = ;", "expected a value, not `;`" },
                        { "x =", ":2: expected a value, but the file ends" },
                        { "x { };", "expected `=` after the key, not `{`" },
                        { "x = 1;;", "expected a key, not `;`" },
                        { "x = ( {}\n {} );", ":3: expected `,` or `)`, not `{`" },
                        { "x = (,);", "expected a value, not `,`" },
                        { "x = [ {} ];", "write this list in ( )" },
                        { "x = [1, 'a'];", ":2: mismatched element type in array" },
                        { "x = (\n{ a = 1;\n);", ":4: expected `}` to close the `{` on line 3, not `)`" },
                        { "x = (\n\n", ":2: this `(` is never closed" },
                        { "}", "this `}` closes nothing" },
                        { "x = { ib.1 = 1; };", "`ib.1` cannot be a key" },
                        { "x = { 10g = 1; };", "`10g` cannot be a key" },
                        { "Version = 1;", ":2: duplicate key 'Version'; the first is on line 1" },
                });
}

TEST(a_message_has_no_control_characters_and_no_long_quotes) {
        _cleanup_free_ char *long_name = sample_repeat(V1 "cluster = { name = '", "x", "", 5000, "'; };");

        assert_refused(V1 "cluster = { name = 'a\\x1b[2J\xff'; };", "not 'a?[2J?'");
        assert_refused(long_name, "xxx...'");
}

TEST(the_version_is_checked_first) {
        assert_refused("", "t.conf:1: 'version' is missing");
        assert_refused("version = 2; future = 1;", "version 2 needs a newer rdmad");
        assert_refused("version = '1';", "'version' must be the number 1, not '1'");
        assert_refused("version = 0;", "must be the number 1, not 0");
        assert_refused("verison = 1;", "unknown key 'verison'; did you mean 'version'?");
        assert_refused(V1 "cluster = { colour = 1; };", "unknown key 'colour'; the choices are name, probe");
}

TEST(lines_are_right) {
        _cleanup_free_ char *far = sample_repeat(V1, "\r\n", "", 70000, "typo = 1;");

        assert_refused(far, "t.conf:70001: unknown key");
        assert_refused(V1 "/*\n\n*/ modules = [\n'a',\n'b c' # here\n\n];",
                       "t.conf:5: each entry of 'modules'");
        assert_refused(V1 "modules = [\n'b c'\n\n, 'a'];", "t.conf:2: ");
        assert_refused(V1 "modules = ['a'\n,\n\n];\ntypo = 1;", "t.conf:5: ");
}

TEST(structure_is_bounded) {
        _cleanup_free_ char *too_deep = sample_repeat(V1 "x = ", "(", "", 17, "");
        _cleanup_free_ char *deep = sample_repeat(V1 "x = ((((((((((((((((", ")", "", 16, ";");
        _cleanup_free_ char *long_list = sample_repeat(V1 "nodes = (", "{}", ",", NODES_MAX + 1, ");");

        assert_refused(deep, "unknown key 'x'");
        assert_refused(too_deep, "nested more than 16 deep");
        assert_refused(long_list, "more entries than the limit of 100000 nodes");
        assert_limit(V1 "nodes = ({ name = 'n1'; labels = {", "k# = 'v';", "", GROUP_MEMBERS_MAX, "}; });",
                     "more keys than the limit of 256");
}

/* The bracket is left open so that only the scan runs: libconfig would need half a gigabyte. */
TEST(values_are_bounded) {
        _cleanup_free_ char *row = sample_repeat("[", "1", ",", 99999, "],");
        _cleanup_free_ char *rows = sample_repeat("x = (", row, "", VALUES_MAX / 100000 - 1, "");
        _cleanup_free_ char *open = xasprintf("%s[", rows);
        _cleanup_free_ char *at = sample_repeat(open, "1", ",", 99998, ""), *past = xasprintf("%s,1", at);

        assert_refused(at, "is never closed");
        assert_refused(past, "more values than the limit of 4000000");
}

static void write_utf16(const char *path, const char16_t *text, bool big_endian) {
        uint8_t bytes[512];
        size_t n = 0;

        for (; *text; text++, n += 2) {
                bytes[n + big_endian] = (uint8_t) *text;
                bytes[n + !big_endian] = (uint8_t) (*text >> 8);
        }
        sample_write_bytes(path, bytes, n);
}

TEST(utf16_is_read) {
        for (int big_endian = 0; big_endian < 2; big_endian++) {
                write_utf16(
                        "t.conf",
                        u"\ufeffversion=1;\r\nnodes=({name=\"n1\";labels={a=\"\u00e9\u20ac\U0001F600\";};});",
                        big_endian);

                _cleanup_spec_ Spec *spec = sample_load_file("t.conf", "n1");
                assert_string_equal(roster_string(&spec->roster, spec->self->labels) + 2,
                                    "\u00e9\u20ac\U0001F600");
        }

        write_utf16("t.conf", u"version = 1;", false);
        assert_file_refused("t.conf", "t.conf:1: a NUL byte: the file is binary, or UTF-16");
        sample_write_bytes("t.conf", "version = 1;\n\0x", 15);
        assert_file_refused("t.conf", "t.conf:2: a NUL byte");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(harmless_spellings_give_the_clean_result),
                cmocka_unit_test(comment_signs_in_a_string_are_text),
                cmocka_unit_test(what_libconfig_would_misread_is_refused),
                cmocka_unit_test(a_syntax_error_names_its_cause),
                cmocka_unit_test(a_message_has_no_control_characters_and_no_long_quotes),
                cmocka_unit_test(the_version_is_checked_first),
                cmocka_unit_test(lines_are_right),
                cmocka_unit_test(structure_is_bounded),
                cmocka_unit_test(values_are_bounded),
                TEST_IN_DIRECTORY(utf16_is_read),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
