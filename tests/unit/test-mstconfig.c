/* SPDX-License-Identifier: MIT */

/* The outputs are synthetic, made with the format strings of each version of mstflint. */

#include "host/mstconfig.h"
#include "unit.h"

#define HEADER "\nDevice #1:\n----------\n\nDevice type:    ConnectX5\nDevice:         0000:18:00.0\n\n"
#define THREE_COLUMNS \
        "Configurations:                              Default         Current         Next Boot\n"

static void assert_parsed(const char *output, const char *expected) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        PciFunction function = {};
        Strings rows = {};

        mstconfig_parse(arena, output, &function);
        FOREACH(knob, function.knobs, function.n_knobs)
                strings_add(arena, &rows,
                            arena_printf(arena, "%s %s %s %s", knob->name, knob->factory ?: "-",
                                         knob->current ?: "-", knob->next));
        assert_string_equal(function.knobs_error ?: strings_join(arena, &rows, "; "), expected);
}

static void assert_row_4_21(const char *name, const char *factory, const char *current, const char *next) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *row = arena_printf(arena, "*        %-36s", name);
        const char *values[] = { factory, current, next };

        FOREACH(value, values, ELEMENTSOF(values))
                row = arena_printf(arena, "%s%-16s%s", row, *value, strlen(*value) > 16 ? " " : "");
        assert_parsed(arena_printf(arena, HEADER THREE_COLUMNS "%s\n", row),
                      arena_printf(arena, "%s %s %s %s", name, factory, current, next));
}

TEST(columns_that_run_together_in_4_21) {
        assert_row_4_21("LINK_TYPE_P1", "IB(1)", "IB(1)", "ETH(2)");
        assert_row_4_21("SOME_KNOB", "NAME_OF_13_CH(1)", "NAME_OF_13_CH(1)", "OTHER(2)");
        assert_row_4_21("ROCE_CONTROL", "ROCE_ENABLE(2)", "DEVICE_DEFAULT(0)", "ROCE_ENABLE(2)");
        assert_row_4_21("A_NAME_THAT_IS_36_CHARACTERS_LONG_P1", "False(0)", "True(1)", "True(1)");
        assert_row_4_21("A_NAME_THAT_IS_LONGER_THAN_ITS_COLUMN_P1", "11", "1", "1");
        assert_row_4_21("A_NAME_THAT_IS_LONGER_THAN_ITS_COLUMN_P2", "DEVICE_DEFAULT(0)", "DEVICE_DEFAULT(0)",
                        "ON(1)");
}

TEST(the_read_only_mark_of_later_versions) {
        assert_parsed(
                HEADER THREE_COLUMNS
                "*RO     NUM_OF_PF                                   2               4               4\n"
                " RO     ROCE_NEXT_PROTOCOL                          254             254             254\n"
                "        ROCE_CC_PRIO_MASK_P1                            255                  N/A                  7\r\n"
                "        OWNER[3]                                        NIC(0)               NIC(0)               HOST(1)\n"
                "The '*' shows parameters with next value different from default/current value.\n"
                "The 'RO' shows parameters which are for read only and cannot be changed\n",
                "NUM_OF_PF 2 4 4; ROCE_NEXT_PROTOCOL 254 254 254; ROCE_CC_PRIO_MASK_P1 255 N/A 7; OWNER[3] NIC(0) NIC(0) HOST(1)");
}

TEST(firmware_that_gives_fewer_columns) {
        assert_parsed(
                HEADER
                "Configurations:          Default         Next Boot\n*        SRIOV_EN    False(0)   True(1)\n"
                "Device Firmware does not support reading current configurations\n",
                "SRIOV_EN False(0) - True(1)");
        assert_parsed(HEADER "Configurations:          Next Boot\n         SRIOV_EN    True(1)\n",
                      "SRIOV_EN - - True(1)");
}

TEST(an_error_counts_only_without_a_table) {
        assert_parsed("-E- Unsupported device\n", "Unsupported device");
        assert_parsed("", "mstconfig printed no table of knobs");
        assert_parsed(HEADER THREE_COLUMNS "         A   1   2   3\n-E- Failed to query some of the TLVs\n",
                      "A 1 2 3");
}

TEST(spellings_of_one_value_are_equal) {
        static const char *const same[] = { "ETH", "eth", "2", "0x2", "ETH(2)" }, *const other[] = {
                "IB", "1", "IB(1)", "ET", "true", "IB(2)"
        };

        FOREACH(wanted, same, ELEMENTSOF(same))
                assert_true(mstconfig_value_equal("ETH(2)", *wanted));
        FOREACH(wanted, other, ELEMENTSOF(other))
                assert_false(mstconfig_value_equal("ETH(2)", *wanted));

        assert_true(mstconfig_value_equal("True(1)", "true"));
        assert_true(mstconfig_value_equal("0", "false"));
        assert_true(mstconfig_value_equal("TRUST_DSCP(6)", "TRUST_DSCP(2)"));
        assert_false(mstconfig_value_equal("N/A", "0"));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(columns_that_run_together_in_4_21),
                cmocka_unit_test(the_read_only_mark_of_later_versions),
                cmocka_unit_test(firmware_that_gives_fewer_columns),
                cmocka_unit_test(an_error_counts_only_without_a_table),
                cmocka_unit_test(spellings_of_one_value_are_equal),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
