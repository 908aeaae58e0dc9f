/* SPDX-License-Identifier: MIT */

#include "health/diary.h"
#include "unit.h"

TEST(a_step_still_excuses_its_link_when_the_events_have_gone) {
        _cleanup_(diary_done) Diary diary = { .arena = arena_new() };
        const Strings first = { (const char *[]){ "eth0" }, 1 }, other = { (const char *[]){ "eth2" }, 1 };

        diary_begin_disturbance(&diary, "eth0");
        for (int i = 0; i < 400; i++) {
                diary_begin_disturbance(&diary, "eth1");
                *APPEND(&diary, events) = (HistoryEvent){ i, "apply.step", "rail0", "A step", .own = true };
        }

        diary_drop_events(&diary);
        assert_int_equal(diary.n_events, 0);
        assert_int_equal(diary.n_disturbances, 401);
        assert_true(diary_covers(&diary, &first, now(), now()));
        assert_false(diary_covers(&diary, &other, now(), now()));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_step_still_excuses_its_link_when_the_events_have_gone),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
