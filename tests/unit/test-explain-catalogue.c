/* SPDX-License-Identifier: MIT */

#include "base/file.h"
#include "base/map.h"
#include "rdmactl/explain/recognise.h"
#include "unit.h"

/* Declares `fault`. */
#define FOR_EACH_FAULT                                         \
        for (Family family = 0; family < N_FAMILIES; family++) \
                for (const Fault *fault = catalogue[family]; fault->id; fault++)

static void assert_causes_known(const Cause *causes) {
        for (; causes && causes->id; causes++)
                if (!suspect_find(causes->id))
                        fail_msg("%s is no suspect", causes->id);
}

static void assert_cases_known(const Case *cases) {
        for (; cases && cases->meaning; cases++)
                assert_causes_known(cases->causes);
}

TEST(each_row_is_whole) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Map ids = { .arena = arena };

        FOR_EACH_FAULT {
                assert_null(map_add(&ids, fault->id, fault));
                assert_true(fault->standing == STANDING_HARMLESS || (fault->meaning && fault->causes));
                assert_true(!fault->unless || map_get(&ids, fault->unless));
                assert_causes_known(fault->causes);
                assert_cases_known(fault->cases);
        }
        assert_cases_known(errno_cases);
        assert_cases_known(firmware_cases);
}

/* Each pattern, spelt out as a line, has to lead to its own row: a row further up could hide it. */
static void assert_reached(const Recogniser *recogniser, const Fault *fault, Patterns patterns,
                           const char *suffix) {
        for (; patterns && *patterns; patterns++) {
                Line line = {};
                Clues clues = {};
                Symptom symptom;

                snprintf(line.text, sizeof(line.text), "%s%s", *patterns, suffix);
                for (char *p = line.text; (p = strpbrk(p, "*#@"));)
                        *p = *p == '*' ? ' ' : '0';
                memcpy(line.lower, line.text, sizeof(line.lower));

                if (!recognise(recogniser, &line, &clues, &symptom) || symptom.fault != fault)
                        fail_msg("\"%s\" does not lead to %s", line.text, fault->id);
        }
}

TEST(no_pattern_is_hidden) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const Recogniser *recogniser = recogniser_new(arena);

        FOR_EACH_FAULT {
                assert_reached(recogniser, fault, fault->says, "");
                assert_reached(recogniser, fault, fault->hints, "");
                assert_reached(recogniser, fault, fault->calls, " failed");
        }
}

TEST(each_cause_is_documented) {
        _cleanup_free_ char *own = NULL, *doctors = NULL;

        assert_int_equal(file_read("docs/explain.md", SIZE_MAX / 2, &own, NULL), 0);
        assert_int_equal(file_read("docs/troubleshooting.md", SIZE_MAX / 2, &doctors, NULL), 0);
        for (const Suspect *suspect = suspects; suspect->id; suspect++) {
                _cleanup_free_ char *quoted = xasprintf("`%.*s", (int) strcspn(suspect->id, "*"),
                                                        suspect->id);

                if (!strstr(own, quoted) && !strstr(doctors, quoted))
                        fail_msg("%s is in neither page", suspect->id);
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(each_row_is_whole),
                cmocka_unit_test(no_pattern_is_hidden),
                cmocka_unit_test(each_cause_is_documented),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
