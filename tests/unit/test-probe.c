/* SPDX-License-Identifier: MIT */

#include "ipc/wire.h"
#include "model/summary.h"
#include "rdmactl/fabric/fold.h"
#include "unit.h"

static void assert_folds(const char *names, const char *expected) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings list = strings_split(arena, names, " ");

        assert_string_equal(names_fold(arena, &list), expected);
}

TEST(names_fold_into_ranges) {
        assert_folds("", "");
        assert_folds("node1", "node1");
        assert_folds("gpu003 login gpu001 gpu007 gpu002", "gpu[001-003,007],login");
        assert_folds("n9 n10 n11 n n012", "n,n[9-11,012]");
        assert_folds("r1-n1.lab r2-n1.lab r1-n2.lab", "r1-n[1-2].lab,r2-n1.lab");
        assert_folds("n12345678901 n12345678902", "n12345678901,n12345678902");
}

static int decode_encoded(Message message, int shorter_by) {
        uint8_t buffer[WIRE_SIZE_MAX];

        return message_decode(buffer, message_encode(&message, buffer) - shorter_by, &message);
}

TEST(a_message_has_to_be_whole_and_in_range) {
        assert_int_equal(decode_encoded((Message){ MESSAGE_HELLO, .mtu = 4096 }, 0), 0);
        assert_int_equal(decode_encoded((Message){ MESSAGE_HELLO, .mtu = 4096 }, 1), -EBADMSG);
        assert_int_equal(decode_encoded((Message){ MESSAGE_HELLO, .mtu = 8192 }, 0), -EBADMSG);
        assert_int_equal(decode_encoded((Message){ MESSAGE_ECHO, .size = 4096 }, 0), 0);
        assert_int_equal(decode_encoded((Message){ MESSAGE_ECHO, .size = 4096 }, 1), -EBADMSG);
        assert_int_equal(decode_encoded((Message){ MESSAGE_PAIR, .qp_number = 2 }, 0), 0);
        assert_int_equal(decode_encoded((Message){ MESSAGE_PAIR, .qp_number = 1 }, 0), -EBADMSG);
        assert_int_equal(decode_encoded((Message){ MESSAGE_SUMMARY, .total = SUMMARY_JSON_MAX + 1 }, 0),
                         -EBADMSG);
}

TEST(damage_and_other_versions_are_told_apart) {
        Message message = { MESSAGE_ECHO, .sequence = 7, .size = 1024 };
        uint8_t buffer[WIRE_SIZE_MAX];

        size_t size = message_encode(&message, buffer);
        assert_memory_equal(buffer, "RDMP\1\2\0\0\0\0\0\7", 12);

        buffer[size - 1] ^= 1;
        assert_int_equal(message_decode(buffer, size, &message), -EBADMSG);
        buffer[4]++;
        assert_int_equal(message_decode(buffer, size, &message), -EPROTONOSUPPORT);
}

static int read_summary(const char *text) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_json_ json_t *json = json_loads(text, 0, NULL);
        Summary summary;
        Error error;

        return summary_from_json(json, arena, &summary, &error);
}

TEST(a_summary_is_validated) {
        assert_int_equal(read_summary("{\"version\":1,\"later\":true}"), 0);
        assert_int_equal(read_summary("[]"), -EBADMSG);
        assert_int_equal(read_summary("{\"version\":2}"), -EPROTONOSUPPORT);
        assert_int_equal(read_summary("{\"version\":1,\"kernel\":\"\\u001b[2J\"}"), -EBADMSG);
        assert_int_equal(read_summary("{\"version\":1,\"networks\":[{\"name\":\"a\"},{\"name\":\"A\"}]}"),
                         -EBADMSG);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(names_fold_into_ranges),
                cmocka_unit_test(a_message_has_to_be_whole_and_in_range),
                cmocka_unit_test(damage_and_other_versions_are_told_apart),
                cmocka_unit_test(a_summary_is_validated),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
