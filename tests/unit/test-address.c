/* SPDX-License-Identifier: MIT */

#include <sys/socket.h>

#include "table/address.h"
#include "unit.h"

static Address address(const char *s) {
        Address a = {};

        assert_int_equal(address_parse(s, &a), 0);
        return a;
}

static Prefix prefix(const char *s) {
        Prefix p = {};

        assert_int_equal(prefix_parse(s, &p), 0);
        return p;
}

TEST(an_ipv4_address_is_its_gid) {
        Address a = address("192.0.2.1"), gid = address("0000:0000:0000:0000:0000:ffff:c000:0201");
        Address raw = address_from_raw(AF_INET, "\xc0\x00\x02\x01");

        assert_true(address_equal(&a, &gid) && address_equal(&a, &raw));
        assert_true(address_family(&a) == AF_INET && address_bits(&a) == 32);
        assert_memory_equal(address_raw(&a), "\xc0\x00\x02\x01", 4);
        assert_string_equal(ADDRESS_TEXT(&gid), "192.0.2.1");
        assert_string_equal(GID_TEXT(&a), "0000:0000:0000:0000:0000:ffff:c000:0201");
}

TEST(ipv6_is_written_in_one_way) {
        Address a = address("FE80:0::2:C903:A1:B2C3"), last = address("febf::1"),
                beyond = address("fec0::1");

        assert_true(address_family(&a) == AF_INET6 && address_bits(&a) == 128);
        assert_string_equal(ADDRESS_TEXT(&a), "fe80::2:c903:a1:b2c3");
        assert_string_equal(GUID_TEXT(&a), "0002:c903:00a1:b2c3");
        assert_true(address_is_link_local(&a) && address_is_link_local(&last) &&
                    !address_is_link_local(&beyond));
        assert_true(address_is_set(&a) && !address_is_set(&(Address){}));
}

TEST(malformed_texts_are_refused) {
        static const char *const addresses[] = { "",          "10.1",    "10.0.0.256",  "10.0.0.010",
                                                 " 10.0.0.1", "1::2::3", "fe80::1%eth0" };
        static const char *const prefixes[] = { "10.0.0.0",
                                                "10.0.0.0/",
                                                "10.0.0.0/33",
                                                "10.0.0.0/-1",
                                                "::/129",
                                                "/8",
                                                "0000:0000:0000:0000:0000:0000:0000:0000:0000:0000/8" };

        FOREACH(s, addresses, ELEMENTSOF(addresses))
                assert_int_equal(address_parse(*s, &(Address){}), -EINVAL);
        FOREACH(s, prefixes, ELEMENTSOF(prefixes))
                assert_int_equal(prefix_parse(*s, &(Prefix){}), -EINVAL);
}

static void assert_masked(const char *text, const char *expected) {
        Prefix p = prefix(text), masked = prefix_masked(&p.address, p.length);

        assert_string_equal(PREFIX_TEXT(&p), text);
        assert_string_equal(PREFIX_TEXT(&masked), expected);
}

TEST(prefixes_are_masked) {
        assert_masked("10.255.255.255/13", "10.248.0.0/13");
        assert_masked("10.0.0.3/31", "10.0.0.2/31");
        assert_masked("10.0.0.3/32", "10.0.0.3/32");
        assert_masked("10.0.0.3/0", "0.0.0.0/0");
        assert_masked("fd00:1:2:ffff::1/49", "fd00:1:2:8000::/49");
        assert_masked("fd00::1/128", "fd00::1/128");
}

static bool contains(const char *subnet, const char *member) {
        Prefix p = prefix(subnet);
        Address a = address(member);

        return prefix_contains(&p, &a);
}

TEST(prefixes_contain_and_overlap) {
        Prefix wide = prefix("10.0.0.0/8"), narrow = prefix("10.1.0.0/16"), apart = prefix("10.2.0.0/16");

        assert_true(contains("10.0.0.0/23", "10.0.1.255") && !contains("10.0.0.0/23", "10.0.2.0"));
        assert_true(!contains("::/0", "10.0.0.1") && !contains("0.0.0.0/0", "::1") &&
                    !contains("fd00::/64", "10.0.0.1"));
        assert_true(prefix_overlaps(&wide, &narrow) && prefix_overlaps(&narrow, &wide) &&
                    !prefix_overlaps(&narrow, &apart));
}

TEST(a_prefix_contains_what_differs_only_after_it) {
        const Address families[] = { address("203.0.113.77"), address("2001:db8::5a5a") };

        FOREACH(own, families, ELEMENTSOF(families))
                for (unsigned length = 0, bits = address_bits(own); length <= bits; length++)
                        for (unsigned bit = 0; bit < bits; bit++) {
                                Address other = *own;

                                other.bytes[(128 - bits + bit) / 8] ^= 0x80 >> (bit % 8);
                                assert_int_equal(
                                        prefix_contains(&(Prefix){ *own, (uint8_t) length }, &other),
                                        bit >= length);
                        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(an_ipv4_address_is_its_gid),
                cmocka_unit_test(ipv6_is_written_in_one_way),
                cmocka_unit_test(malformed_texts_are_refused),
                cmocka_unit_test(prefixes_are_masked),
                cmocka_unit_test(prefixes_contain_and_overlap),
                cmocka_unit_test(a_prefix_contains_what_differs_only_after_it),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
