/* SPDX-License-Identifier: MIT */

#include <sys/stat.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/utf8.h"
#include "config-support.h"

TEST(numbers_are_parsed_strictly) {
        uint64_t n = 0;

        assert_true(parse_unsigned("255", 255, &n) == 0 && n == 255);
        assert_int_equal(parse_unsigned("256", 255, &n), -ERANGE);
        assert_int_equal(parse_unsigned("18446744073709551616", UINT64_MAX, &n), -ERANGE);
        assert_int_equal(parse_unsigned("-1", UINT64_MAX, &n), -EINVAL);
        assert_int_equal(parse_unsigned("1 ", 255, &n), -EINVAL);
        assert_int_equal(parse_unsigned("", 255, &n), -EINVAL);
        assert_int_equal(n, 255);
}

TEST(sizes_are_powers_of_1024) {
        static const char *const same[] = { "2M",   "2m",     "2MB",     "2 MiB",
                                            "2mib", "2048kB", "2097152", "2097152B" };
        static const char *const bad[] = { "", "M", "2X", "2Mi", "2MBB", "1.5G", "-2M" };
        uint64_t size = 0;

        FOREACH(s, same, ELEMENTSOF(same))
                assert_true(parse_size(*s, &size) == 0 && size == 2 << 20);
        FOREACH(s, bad, ELEMENTSOF(bad))
                assert_int_equal(parse_size(*s, &size), -EINVAL);

        assert_int_equal(parse_size("8191P", &size), 0);
        assert_int_equal(parse_size("8192P", &size), -ERANGE);
        assert_string_equal(SIZE_TEXT(size), "8191P");
        assert_string_equal(SIZE_TEXT(1536 << 10), "1536K");
        assert_string_equal(SIZE_TEXT(1000), "1000");
        assert_string_equal(SIZE_TEXT(0), "0");
}

TEST(strings_split_sort_and_join) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings s = strings_split(arena, ", eth10,,eth2 ", ", ");

        strings_add(arena, &s, "eth2");
        strings_add(arena, &s, "eth1");
        strings_sort(&s);
        assert_string_equal(strings_join(arena, &s, "+"), "eth1+eth2+eth10");
        assert_string_equal(strings_join(arena, &(Strings){}, "+"), "");
        assert_string_equal(strstrip(arena_strdup(arena, " \ta b\n")), "a b");
        assert_true(endswith("a.conf", ".conf") && !endswith("f", ".conf") && streq(NULL, NULL) &&
                    !streq("", NULL));
}

TEST(words_are_found_in_any_case) {
        const Words words = { (const char *const[]){ NULL, "one" }, 2 };

        assert_int_equal(word_find(&words, "ONE"), 1);
        assert_int_equal(word_find(&words, NULL), -EINVAL);
        assert_string_equal(word_of(&words, 1), "one");
        assert_true(!word_of(&words, 0) && !word_of(&words, 2) && !word_of(&words, -1));
        assert_true(ascii_equal_in_any_case("Az", "aZ") && !ascii_equal_in_any_case("a", "ab") &&
                    !ascii_equal_in_any_case("[", "{"));
}

TEST(an_arena_grows_arrays_and_zeroes_memory) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        size_t *numbers = NULL, n = 0, expected = 10000;

        for (size_t i = 0; i < 10000; i++)
                *ARENA_APPEND(arena, numbers, n) += i;
        FOREACH_REVERSE(number, numbers, n)
                assert_int_equal(*number, --expected);
        assert_int_equal(expected, 0);
}

TEST(an_error_can_quote_itself) {
        Error error;

        assert_int_equal(error_set(&error, -ENOENT, "inner: %m"), -ENOENT);
        assert_int_equal(error_set(&error, -EINVAL, "outer: %s", error.message), -EINVAL);
        assert_string_equal(error.message, "outer: inner: No such file or directory");
        assert_int_equal(error_set(NULL, -EIO, "unheard"), -EIO);
}

TEST(a_map_keeps_the_first_value) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Map exact = { .arena = arena }, loose = { .arena = arena, .any_case = true };
        static const char values[1000];

        assert_null(map_get(&exact, "key0"));
        for (size_t i = 0; i < sizeof(values); i++) {
                assert_null(map_add(&exact, arena_printf(arena, "key%zu", i), &values[i]));
                assert_null(map_add(&loose, arena_printf(arena, "key%zu", i), &values[i]));
        }
        for (size_t i = 0; i < sizeof(values); i++)
                assert_ptr_equal(map_get(&loose, arena_printf(arena, "KEY%zu", i)), &values[i]);

        assert_null(map_get(&exact, "KEY7"));
        assert_ptr_equal(map_add(&exact, "key7", values), &values[7]);
}

static const char *nearest_to(const char *typed) {
        Nearest nearest = { .typed = typed };

        nearest_offer_words(
                &nearest,
                &(Words){ (const char *const[]){ "mtu", NULL, "nodes", "nodes_file", "networks" }, 5 });
        return nearest.word ?: "";
}

TEST(only_a_near_word_is_offered) {
        assert_string_equal(nearest_to("mut"), "mtu");
        assert_string_equal(nearest_to("NETWORK"), "networks");
        assert_string_equal(nearest_to("node-file"), "nodes_file");
        assert_string_equal(nearest_to("node"), "nodes");
        assert_string_equal(nearest_to("mac"), "");
        assert_string_equal(nearest_to(""), "");
}

TEST(utf8_is_decoded_strictly) {
        static const char32_t edges[] = { 0x7f, 0x80, 0x7ff, 0x800, 0xffff, 0x10000, 0x10ffff };
        static const char *const good[] = { "\x7f",   "\xc2\x80",   "\u07ff",    "\u0800",
                                            "\uffff", "\U00010000", "\U0010ffff" };
        static const char *const bad[] = { "\x80",         "\xc0\x80",         "\xe2\x82",
                                           "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff" };
        char32_t c = 0;

        for (size_t i = 0; i < ELEMENTSOF(edges); i++)
                assert_true(utf8_decode(good[i], &c) == strlen(good[i]) && c == edges[i]);
        FOREACH(s, bad, ELEMENTSOF(bad))
                assert_int_equal(utf8_decode(*s, &c), 0);

        assert_true(utf8_is_printable("caf\u00e9") && !utf8_is_printable("a\tb") &&
                    !utf8_is_printable("\xc2\x9b"));
        assert_string_equal(utf8_name_lookalike("\u2013"), "a typographic dash");
        assert_null(utf8_name_lookalike("-"));
}

TEST(files_are_replaced_and_read) {
        _cleanup_free_ char *text = NULL;
        size_t size = 0;

        assert_int_equal(file_replace_text("new/file", "old"), 0);
        assert_int_equal(file_replace_text("new/file", "12345"), 0);

        /* A directory where the temporary file goes makes the write fail. */
        assert_int_equal(mkdir("new/.file.new", 0755), 0);
        assert_int_equal(file_replace_text("new/file", "lost"), -EISDIR);

        assert_int_equal(file_read("new/file", 4, &text, &size), -EFBIG);
        assert_int_equal(file_read("new/file", 5, &text, &size), 0);
        assert_true(size == 5 && streq(text, "12345"));

        assert_true(file_remove("new/file") == 0 && !attribute_exists("new", "file"));
        assert_int_equal(file_remove("new/file"), 0);
}

TEST(attributes_are_read_and_written) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        sample_write("a10", " text \n");
        sample_write("a2", "");
        sample_write(".hidden", "-1\n");
        assert_int_equal(symlink("../drivers/ice", "link"), 0);

        assert_int_equal(attribute_write(".", "a2", "0x10"), 0);
        assert_int_equal(attribute_write(".", "none", "1"), -ENOENT);
        assert_string_equal(attribute_read(arena, ".", "a10"), "text");
        assert_null(attribute_read(arena, ".", "none"));
        assert_int_equal(attribute_read_number(".", "a2", 7), 16);
        assert_int_equal(attribute_read_number(".", ".hidden", 7), -1);
        assert_int_equal(attribute_read_number(".", "a10", 7), 7);
        assert_string_equal(attribute_read_link(arena, ".", "link"), "ice");

        Strings names = directory_list(arena, ".");
        assert_string_equal(strings_join(arena, &names, " "), "a2 a10 link");
        assert_int_equal(directory_list(arena, "none").n, 0);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(numbers_are_parsed_strictly),
                cmocka_unit_test(sizes_are_powers_of_1024),
                cmocka_unit_test(strings_split_sort_and_join),
                cmocka_unit_test(words_are_found_in_any_case),
                cmocka_unit_test(an_arena_grows_arrays_and_zeroes_memory),
                cmocka_unit_test(an_error_can_quote_itself),
                cmocka_unit_test(a_map_keeps_the_first_value),
                cmocka_unit_test(only_a_near_word_is_offered),
                cmocka_unit_test(utf8_is_decoded_strictly),
                TEST_IN_DIRECTORY(files_are_replaced_and_read),
                TEST_IN_DIRECTORY(attributes_are_read_and_written),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
