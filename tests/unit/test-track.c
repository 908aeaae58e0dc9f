/* SPDX-License-Identifier: MIT */

#include "base/clock.h"
#include "engine/track.h"
#include "plan/want.h"
#include "unit.h"

static const Step step = { .kind = &mtu_kind, .target = "eth0", .from = "1500", .to = "4200" };

static void reach(Tracker *tracker, int64_t instance, uint64_t now) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Plan plan = { .arena = arena };

        plan_add_setting(
                &plan, (Setting){ .kind = step.kind, .target = step.target, .reading.instance = instance });
        tracker_settle(tracker, &plan, now);
}

/* Someone changes it; gives whether the engine would change it back. */
static bool revert(Tracker *tracker, int64_t instance, uint64_t now) {
        Track *track = tracker_get(tracker, step.kind, step.target, instance);
        Error error;

        bool repaired = !track_is_stopped(track, now) && track_begin(track, &step, now, &error);
        reach(tracker, instance, now);
        return repaired;
}

static bool third_revert_is_repaired(uint64_t after, int64_t instance) {
        _cleanup_(tracker_clear) Tracker tracker = {};

        reach(&tracker, 1, 1);
        assert_true(revert(&tracker, 1, 1));
        assert_true(revert(&tracker, 1, 2));
        return revert(&tracker, instance, 1 + after);
}

TEST(three_reverts_in_ten_minutes_on_one_instance_are_a_conflict) {
        assert_false(third_revert_is_repaired(10 * USEC_PER_MINUTE, 1));
        assert_true(third_revert_is_repaired(10 * USEC_PER_MINUTE + 1, 1));
        assert_true(third_revert_is_repaired(USEC_PER_SEC, 2));
}

TEST(a_conflict_ends_after_ten_minutes_of_agreement) {
        _cleanup_(tracker_clear) Tracker tracker = {};

        reach(&tracker, 1, 1);
        for (int i = 0; i < CONFLICT_REVERTS; i++)
                (void) revert(&tracker, 1, 1);

        assert_false(revert(&tracker, 1, 10 * USEC_PER_MINUTE));
        reach(&tracker, 1, 11 * USEC_PER_MINUTE);
        assert_true(revert(&tracker, 1, 11 * USEC_PER_MINUTE));
}

TEST(a_failure_is_tried_again_ever_later) {
        _cleanup_(tracker_clear) Tracker tracker = {};
        Track *track = tracker_get(&tracker, &mtu_kind, "eth0", 1);

        assert_true(track_fail(track, "no", 0));
        assert_true(track_is_stopped(track, 10 * USEC_PER_SEC - 1));
        assert_false(track_is_stopped(track, 10 * USEC_PER_SEC));

        for (int i = 0; i < 100; i++)
                assert_false(track_fail(track, "no", 0));
        assert_true(track_is_stopped(track, 10 * USEC_PER_MINUTE - 1));
        assert_false(track_is_stopped(track, 10 * USEC_PER_MINUTE));
}

TEST(flash_is_tried_once) {
        _cleanup_(tracker_clear) Tracker tracker = {};
        Track *track = tracker_get(&tracker, &mstconfig_kind, "0000:18:00.0/SRIOV_EN", 0);
        Error error;

        assert_true(track_begin(track, &step, 0, &error));
        assert_false(track_begin(track, &step, 0, &error));
        assert_contains(error.message, "did not stick");

        track_fail(track, error.message, 0);
        assert_true(track_is_stopped(track, USEC_INFINITY - 1));
}

TEST(an_mtu_that_ipoib_cuts_names_the_subnet_manager) {
        _cleanup_(tracker_clear) Tracker tracker = {};
        _cleanup_(host_freep) Host *host = host_new();
        Step cut = { .kind = &mtu_kind, .target = "ib0", .from = "2044", .to = "4092" };
        Track *track = tracker_get(&tracker, cut.kind, cut.target, 1);
        Error error;

        host_add_link(host, "ib0", 1)->layer = LAYER_INFINIBAND;
        mtu_kind.assess(&cut, &(Plan){ .arena = host->arena }, host);
        while (track_begin(track, &cut, 0, &error))
                continue;
        assert_contains(error.message,
                        "it reads 2044; IPoIB cuts it to the MTU of the partition's broadcast group");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(three_reverts_in_ten_minutes_on_one_instance_are_a_conflict),
                cmocka_unit_test(a_conflict_ends_after_ten_minutes_of_agreement),
                cmocka_unit_test(a_failure_is_tried_again_ever_later),
                cmocka_unit_test(flash_is_tried_once),
                cmocka_unit_test(an_mtu_that_ipoib_cuts_names_the_subnet_manager),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
