/* SPDX-License-Identifier: MIT */

#include "model/host-json.h"
#include "rdmactl/doctor/evidence.h"
#include "rdmactl/redact/redact.h"
#include "unit.h"

static const Field fields[] = {
        { "hostname", .text = TEXT_HOST },   { "kind", .text = TEXT_KEYWORD },
        { "kernel", .text = TEXT_VERSION },  { "firmware", .text = TEXT_VERSION },
        { "address", .text = TEXT_ADDRESS }, { "mac", .text = TEXT_HARDWARE },
        { "guid", .text = TEXT_HARDWARE },   { "boot_id", .text = TEXT_SERIAL },
        { "text", .text = TEXT_PROSE },      {},
};

/* Synthetic. */
static json_t *redacted_on(const char *host, const char *text) {
        json_t *json = json_pack("{ss ss ss ss ss ss ss ss ss}", "hostname", host, "kind", "bond", "kernel",
                                 "5.15.90.1-wsl", "firmware", "8.50.2.0", "address", "10.20.30.0/24", "mac",
                                 "b8:ce:f6:12:34:56", "guid", "0002:c903:00a1:b2c3", "boot_id", "1234",
                                 "text", text);

        return snapshot_redact(json, (const RedactPart[]){ { "", fields }, {} });
}

static json_t *redacted(const char *text) {
        return redacted_on("Bond.corp.test", text);
}

static Strings redacted_words(Arena *arena, const char *text) {
        _cleanup_json_ json_t *json = redacted(text);
        Strings before = strings_split(arena, text, " ");
        Strings after = strings_split(arena, json_get_text(json, "text"), " ");

        assert_int_equal(after.n, before.n);
        for (size_t i = 0; i < after.n; i++)
                assert_string_not_equal(after.items[i], before.items[i]);
        return after;
}

static Address address_of(const char *text) {
        Address address;

        assert_int_equal(address_parse(text, &address), 0);
        return address;
}

static void assert_subnet(const char *text) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings words = redacted_words(arena, text);
        Address inside = address_of(words.items[1]), outside = address_of(words.items[2]);
        Prefix subnet;

        assert_int_equal(prefix_parse(words.items[0], &subnet), 0);
        Prefix masked = prefix_masked(&subnet.address, subnet.length);
        assert_true(prefix_equal(&subnet, &masked));
        assert_true(prefix_contains(&subnet, &inside));
        assert_false(prefix_contains(&subnet, &outside));
}

TEST(subnets_keep_their_members) {
        assert_subnet("198.51.100.64/30 198.51.100.67 198.51.100.68");
        assert_subnet("198.51.100.6/31 198.51.100.7 198.51.100.5");
        assert_subnet("2001:db8:1:2::/64 2001:db8:1:2:a:b:c:d 2001:db8:1:3::1");
        assert_subnet("2001:db8::a:0/112 2001:db8::a:7 2001:db8::b:7");
}

TEST(a_host_does_not_become_its_subnet_s_first_or_last) {
        for (int i = 0; i < 20; i++) {
                _cleanup_(arena_freep) Arena *arena = arena_new();
                Strings words = redacted_words(arena, "198.51.100.4 203.0.113.3");

                assert_int_equal(address_of(words.items[0]).bytes[15] % 8, 4);
                assert_int_equal(address_of(words.items[1]).bytes[15] % 8, 3);
        }
}

TEST(a_gid_still_follows_from_its_address) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings words = redacted_words(arena, "198.51.100.7 0000:0000:0000:0000:0000:ffff:c633:6407 "
                                              "::ffff:198.51.100.7 198.51.100.7:4791");
        Address address = address_of(words.items[0]);

        assert_string_equal(words.items[1], GID_TEXT(&address));
        assert_string_equal(words.items[2], arena_printf(arena, "::ffff:%s", words.items[0]));
        assert_string_equal(words.items[3], arena_printf(arena, "%s:4791", words.items[0]));
}

TEST(a_gid_still_follows_from_its_mac) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings words = redacted_words(arena, "fe80::bace:f6ff:fe12:3456 b8:ce:f6:12:34:56 enxb8cef6123456 "
                                              "bace:f6ff:fe12:3456");
        Address gid = address_of(words.items[0]);
        const uint8_t *b = gid.bytes + 8;

        assert_true(address_is_link_local(&gid));
        assert_memory_equal(b + 3, "\xff\xfe", 2);
        assert_string_equal(words.items[1], arena_printf(arena, "%02x:%02x:%02x:%02x:%02x:%02x", b[0] ^ 2,
                                                         b[1], b[2], b[5], b[6], b[7]));
        assert_string_equal(words.items[2], arena_printf(arena, "enx%02x%02x%02x%02x%02x%02x", b[0] ^ 2,
                                                         b[1], b[2], b[5], b[6], b[7]));
        assert_string_equal(words.items[3], GUID_TEXT(&gid));
}

TEST(other_spellings_are_found) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        redacted_words(arena, "0x0002C90300A1B2C3 B8-CE-F6-00-00-01 [2001:db8::1]:80 gid:2001:db8::2, "
                              "(192.0.2.1). a=192.0.2.2 fe80::202:c903:a1:b2c3%ib0 "
                              "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a1:b2:c3");
}

TEST(what_identifies_nothing_stays) {
        const char *text = "0.0.0.0/0 ::/0 127.0.0.1 127.0.0.0/8 ::1 fe80::/64 169.254.0.0/16 224.0.0.0/4 "
                           "00:00:00:00:00:00 ff:ff:ff:ff:ff:ff 0000:0000:0000:0000 0000:18:00.0 12:34:56 "
                           "MLNX_OFED_LINUX-5.8-1.0.1.1 libibverbs.so.1.14.44.0 28.39.1002 version 1.2.3.4 "
                           "/lib/modules/5.15.90.1-wsl/ 8.50.2.0 000001ffffffffff std::bad_alloc bond0";
        _cleanup_json_ json_t *json = redacted(text);

        assert_string_equal(json_get_text(json, "text"), text);
        assert_string_equal(json_get_text(json, "kernel"), "5.15.90.1-wsl");
        assert_string_equal(json_get_text(json, "firmware"), "8.50.2.0");
        assert_string_equal(json_get_text(json, "kind"), "bond");
}

TEST(names_go_in_any_case) {
        _cleanup_json_ json_t *json = redacted_on("Gpu3.corp.test",
                                                  "GPU3, gpu3-nic and gpu-7.CORP.test in corp.test");

        assert_string_equal(json_get_text(json, "hostname"), "host1.domain1.example");
        assert_string_equal(json_get_text(json, "text"),
                            "host1, host1-nic and host2.domain1.example in domain1.example");
        assert_true(json_is_null(json_object_get(json, "boot_id")));
}

TEST(a_name_that_is_a_word_goes_only_where_it_is_a_host_s) {
        _cleanup_json_ json_t *json = redacted("the bond on bond.corp.test");

        assert_string_equal(json_get_text(json, "hostname"), "host1.domain1.example");
        assert_string_equal(json_get_text(json, "text"), "the bond on host1.domain1.example");
}

TEST(a_host_in_a_foreign_domain_goes) {
        _cleanup_json_ json_t *json = redacted(
                "ID=head.other.test:1234 tcp://sw-3.fabric.other.test/ head net.core.somaxconn");

        assert_string_equal(
                json_get_text(json, "text"),
                "ID=host2.domain2.example:1234 tcp://host3.domain3.example/ host2 net.core.somaxconn");
}

static void assert_classed(const Field *field) {
        for (; field && field->key; field++) {
                if (field->type == FIELD_NAME || field->type == FIELD_TEXT || field->type == FIELD_STRINGS)
                        if (field->text == TEXT_UNSET)
                                fail_msg("the text \"%s\" has no class", field->key);
                assert_classed(field->element);
        }
}

TEST(every_text_of_a_snapshot_has_a_class) {
        assert_classed(host_fields);
        assert_classed(evidence_fields);
}

TEST(each_run_draws_anew) {
        _cleanup_json_ json_t *first = redacted(""), *second = redacted("");

        assert_string_not_equal(json_get_text(first, "guid"), json_get_text(second, "guid"));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(subnets_keep_their_members),
                cmocka_unit_test(a_host_does_not_become_its_subnet_s_first_or_last),
                cmocka_unit_test(a_gid_still_follows_from_its_address),
                cmocka_unit_test(a_gid_still_follows_from_its_mac),
                cmocka_unit_test(other_spellings_are_found),
                cmocka_unit_test(what_identifies_nothing_stays),
                cmocka_unit_test(names_go_in_any_case),
                cmocka_unit_test(a_name_that_is_a_word_goes_only_where_it_is_a_host_s),
                cmocka_unit_test(a_host_in_a_foreign_domain_goes),
                cmocka_unit_test(every_text_of_a_snapshot_has_a_class),
                cmocka_unit_test(each_run_draws_anew),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
