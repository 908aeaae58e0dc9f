/* SPDX-License-Identifier: MIT */

#include "health/diary.h"
#include "health/journal.h"

#define DIARY_VERSION 1
#define ENTRIES_MAX 512U
/* A daemon that was killed in a step must not excuse that link for ever. */
#define STEP_TIME_MAX (5 * USEC_PER_MINUTE)

static const Field disturbance_fields[] = {
        FIELD(Disturbance, target, NAME),
        FIELD(Disturbance, from, I64),
        FIELD(Disturbance, until, I64),
        {},
};

static const Field diary_fields[] = {
        FIELD_LIST_OF(Diary, events, history_event_fields),
        FIELD_LIST_OF(Diary, disturbances, disturbance_fields),
        {},
};

Diary diary_load(void) {
        Diary diary = { .arena = arena_new() };
        Error ignored;

        if (record_load(diary_fields, DIARY_FILE, DIARY_VERSION, diary.arena, &diary, &ignored) < 0)
                return (Diary){ .arena = diary.arena };
        return diary;
}

void diary_done(Diary *diary) {
        arena_free(TAKE_PTR(diary->arena));
}

static void add_event(Diary *diary, const HistoryEvent *event) {
        *APPEND(diary, events) = (HistoryEvent){ event->usec, arena_strdup(diary->arena, event->id),
                                                 arena_strdup(diary->arena, event->network),
                                                 arena_strdup(diary->arena, event->summary), event->own };
}

static void keep_latest(Diary *diary, size_t n_events, size_t n_disturbances) {
        _cleanup_(diary_done) Diary old = TAKE(*diary, ((Diary){ .arena = arena_new(), .unsaved = true }));

        for (size_t i = old.n_events - MIN(old.n_events, n_events); i < old.n_events; i++)
                add_event(diary, &old.events[i]);
        for (size_t i = old.n_disturbances - MIN(old.n_disturbances, n_disturbances); i < old.n_disturbances;
             i++) {
                old.disturbances[i].target = arena_strdup(diary->arena, old.disturbances[i].target);
                *APPEND(diary, disturbances) = old.disturbances[i];
        }
}

void diary_drop_events(Diary *diary) {
        if (diary->n_events > 0)
                keep_latest(diary, 0, diary->n_disturbances);
}

int diary_keep(Diary *diary, bool to_disk, Error *error) {
        if (MAX(diary->n_events, diary->n_disturbances) > ENTRIES_MAX)
                keep_latest(diary, ENTRIES_MAX / 2, ENTRIES_MAX / 2);
        if (!to_disk || !TAKE(diary->unsaved, false))
                return 0;

        return record_save(diary_fields, DIARY_FILE, DIARY_VERSION, diary, error);
}

void diary_note(Diary *diary, int level, const char *id, const char *network, const char *format, ...) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_json_ json_t *summary = json_text(ARENA_FORMAT(arena, format));
        HistoryEvent event = { wall_clock(), id, network, json_string_value(summary), .own = true };

        journal_write_event(level, &event);
        add_event(diary, &event);
        diary->unsaved = true;
}

void diary_begin_disturbance(Diary *diary, const char *target) {
        *APPEND(diary, disturbances) = (Disturbance){ arena_strdup(diary->arena, target), (int64_t) now(),
                                                      -1 };
        diary->unsaved = true;
}

static uint64_t end_of(const Disturbance *disturbance) {
        return disturbance->until < 0 ? (uint64_t) disturbance->from + STEP_TIME_MAX
                                      : (uint64_t) disturbance->until;
}

void diary_end_disturbances(Diary *diary) {
        FOREACH(disturbance, diary->disturbances, diary->n_disturbances)
                if (disturbance->until < 0) {
                        disturbance->until = (int64_t) MIN(now(), end_of(disturbance));
                        diary->unsaved = true;
                }
}

bool diary_covers(const Diary *diary, const Strings *targets, uint64_t from, uint64_t until) {
        return FIND(disturbance, diary->disturbances, diary->n_disturbances,
                    (uint64_t) disturbance->from <= until &&
                            end_of(disturbance) + DISTURBANCE_AFTERMATH > from &&
                            strings_contain(targets, disturbance->target));
}

uint64_t diary_calm_from(const Diary *diary) {
        const Disturbance *last = diary->n_disturbances > 0 ? &diary->disturbances[diary->n_disturbances - 1]
                                                            : NULL;

        return last && last->until >= 0 ? (uint64_t) last->until + DISTURBANCE_AFTERMATH : 0;
}
