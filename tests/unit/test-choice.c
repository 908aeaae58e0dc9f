/* SPDX-License-Identifier: MIT */

/* Walks the states that the daemon and its files can reach until no new one comes, which covers histories of
 * any length. From each state it tries each event with each file, whole and cut short before each of its
 * writes. Beside the store it keeps what a person would expect, by rules that know nothing of slots. */

#include <search.h>

#include "base/text.h"
#include "state/choice.h"
#include "tests/unit/unit.h"

/* Both count from 1. */
#define TEXTS_MAX 3
#define NAMES_MAX 2

typedef struct File {
        uint8_t text, name, forced; /* with text 0, there is none */
} File;

/* A crash may come before or after the write that marks a file. */
typedef enum __attribute__((packed)) Mark {
        MARK_NO,
        MARK_MAYBE,
        MARK_YES
} Mark;

typedef struct Expected {
        File in_force, good, previous; /* the last has no name after a renaming that was cut short */
        Mark out[TEXTS_MAX + 1][NAMES_MAX + 1]; /* at ANY_NODE, under every name */
        bool must_undo;
} Expected;

/* Bytes only, so that two can be compared as memory. */
typedef struct World {
        File slots[N_SLOTS];
        bool bars[TEXTS_MAX + 1][NAMES_MAX + 1];
        bool has_daemon_state;

        bool runs, rolls_back;
        File trial;
        Expected expected;
} World;

typedef struct State {
        World world;
        const struct State *parent;
        struct State *next;
        const char *event;
        File file;
        size_t writes;
        bool crashes;
        unsigned depth;
} State;

typedef struct Bounds {
        uint8_t texts, names;
        bool force, failing_writes;
        unsigned events; /* in one history; 0 for any number */
} Bounds;

typedef struct Walk {
        Arena *arena, *scratch;
        Bounds bounds;
        void *seen;
        State *last;
        size_t n_states;
        State step; /* that is being taken */
} Walk;

typedef struct Disk {
        World *world;
        File file;
        size_t writes_left;
        bool crashes, interrupted;
} Disk;

static void print_history(const State *state) {
        if (!state->parent)
                return;

        print_history(state->parent);
        print_error("%s with text %d and name %d, %s after %zu writes\n", state->event, state->file.text,
                    state->file.name, state->crashes ? "crashing" : "failing", state->writes);
}

#define expect(walk, condition)                          \
        do {                                             \
                if (!(condition)) {                      \
                        print_history(&(walk)->step);    \
                        fail_msg("not so: " #condition); \
                }                                        \
        } while (false)

static bool same(File a, File b) {
        return a.text == b.text && a.name == b.name;
}

static Copy to_copy(File file) {
        return (Copy){ file.text ? COPY_WHOLE : COPY_NONE, { file.text, file.name }, file.forced };
}

static Store load(const Walk *walk, const World *w) {
        Store store = { .has_run = w->has_daemon_state || w->slots[SLOT_CURRENT].text ||
                                   w->slots[SLOT_TRIAL].text };

        for (Slot slot = 0; slot < N_SLOTS; slot++)
                store.copies[slot] = to_copy(w->slots[slot]);
        for (uint8_t text = 1; text <= TEXTS_MAX; text++)
                for (uint8_t name = 0; name <= NAMES_MAX; name++)
                        if (w->bars[text][name])
                                *ARENA_APPEND(walk->scratch, store.bars,
                                              store.n_bars) = (Bar){ { text, name }, SKIP_REFUSED };
        return store;
}

static int write_one(const Write *write, void *userdata) {
        Disk *disk = userdata;
        File *slots = disk->world->slots;

        if (disk->interrupted ? disk->crashes : disk->writes_left-- == 0) {
                disk->interrupted = true;
                return -EIO;
        }

        if (write->type == WRITE_BAR || write->type == WRITE_UNBAR)
                disk->world->bars[write->bar.edition.digest][write->bar.edition.node] = write->type ==
                                                                                        WRITE_BAR;
        else if (write->type == WRITE_NAME)
                slots[write->to].name = disk->file.name;
        else if (write->type == WRITE_PUT || write->type == WRITE_REMOVE)
                slots[write->to] = write->type == WRITE_PUT ? disk->file : (File){};
        else {
                assert_true(slots[write->from].text != 0);
                slots[write->to] = slots[write->from];
                if (write->type == WRITE_MOVE)
                        slots[write->from] = (File){};
        }
        return 0;
}

static Choice choose(const Walk *walk, const World *w, Event event, File file) {
        Store store = load(walk, w);
        Copy copy = to_copy(file);

        return choice_make(&store, event, &copy, walk->scratch);
}

/* Tells whether the event has happened. */
static bool carry_out(Disk *disk, const Choice *choice, File file) {
        disk->file = file;
        return choice_carry_out(choice, write_one, disk) >= 0;
}

static bool record(const Walk *walk, Disk *disk, Event event, File file) {
        Choice choice = choose(walk, disk->world, event, file);

        return carry_out(disk, &choice, file);
}

static bool has_crashed(const Disk *disk) {
        return disk->interrupted && disk->crashes;
}

/* The rules. */

static void keep_out(Expected *e, File file, File staying, Mark mark) {
        if (same(file, staying))
                return;

        e->out[file.text][file.name] = MAX(e->out[file.text][file.name], mark);
        if (file.text != staying.text)
                e->out[file.text][ANY_NODE] = MAX(e->out[file.text][ANY_NODE], mark);
}

static Mark stays_out(const Expected *e, File file) {
        if (file.text == 0)
                return MARK_YES;
        return MAX(e->out[file.text][file.name], e->out[file.text][ANY_NODE]);
}

static void accept_file(Expected *e, File file) {
        if (!same(file, e->good))
                e->previous = e->good;
        e->in_force = e->good = file;
        e->out[file.text][file.name] = e->out[file.text][ANY_NODE] = MARK_NO;
}

static Mark name_was_tried(const Expected *e, uint8_t name) {
        Mark mark = MARK_NO;

        for (uint8_t text = 1; text <= TEXTS_MAX; text++)
                mark = MAX(mark, e->out[text][name]);
        return mark;
}

/* The events, in the order in which the daemon calls on the machine. */

static void take_name(Walk *walk, Disk *disk, File etc) {
        Expected *e = &disk->world->expected;
        Mark tried = name_was_tried(e, etc.name);

        (void) record(walk, disk, EVENT_NAME, (File){ 1, etc.name, false });

        uint8_t name = disk->world->slots[SLOT_LAST_GOOD].name;
        expect(walk, name == e->good.name || (name == etc.name && tried != MARK_YES));
        expect(walk, name == etc.name || tried != MARK_NO || disk->interrupted);

        if (name != e->good.name)
                e->good.name = e->previous.name = name;
        else if (disk->interrupted)
                e->previous.name = 0;
        e->out[e->good.text][e->good.name] = MARK_NO;
}

static void boot(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;
        Expected *e = &w->expected;
        Store store = load(walk, w);
        Copy copy = to_copy(etc);
        Choice foretold = choice_for_next_boot(&store, &copy, walk->scratch);

        w->slots[SLOT_CURRENT] = w->slots[SLOT_TRIAL] = w->trial = e->in_force = (File){};
        w->has_daemon_state = w->runs = w->rolls_back = e->must_undo = false;

        take_name(walk, disk, etc);
        if (has_crashed(disk))
                return;

        Choice choice = choose(walk, w, EVENT_START, etc);
        bool taken = choice.source == SLOT_ETC;

        expect(walk, choice.source == foretold.source);
        expect(walk, taken == (choice.cause == SKIP_NONE));
        expect(walk, stays_out(e, etc) != (taken ? MARK_YES : MARK_NO));
        expect(walk, taken || same(w->slots[choice.source], e->good));
        expect(walk, choice.force == (e->good.forced && (!taken || etc.text == e->good.text)));

        File file = taken ? (File){ etc.text, etc.name, choice.force } : e->good;
        if (carry_out(disk, &choice, file) && taken && !same(file, e->good))
                accept_file(e, file);
        e->in_force = file;
        w->runs = true;
}

static void restart(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;
        Expected *e = &w->expected;
        Choice choice = choose(walk, w, EVENT_START, etc);

        expect(walk, choice.source < N_SLOTS && same(w->slots[choice.source], e->in_force));
        expect(walk, choice.undo || !e->must_undo);

        w->trial = (File){};
        w->rolls_back = false;
        (void) carry_out(disk, &choice, e->in_force);
        if (choice.undo && !has_crashed(disk))
                (void) record(walk, disk, EVENT_UNDONE, e->in_force);
        e->must_undo = e->must_undo && has_crashed(disk);
        w->runs = true;
}

static void refuse(Walk *walk, Disk *disk, File file) {
        Expected *e = &disk->world->expected;
        bool done = record(walk, disk, EVENT_REFUSE, file);

        if (!same(file, e->in_force))
                keep_out(e, file, e->good, done ? MARK_YES : MARK_MAYBE);
}

static void apply(Walk *walk, Disk *disk, File file) {
        World *w = disk->world;
        Expected *e = &w->expected;

        file.forced = file.forced || (e->good.forced && file.text == e->good.text);

        bool begun = record(walk, disk, EVENT_TRY, file);
        if (begun || disk->crashes)
                keep_out(e, file, e->good, begun ? MARK_YES : MARK_MAYBE);
        w->trial = begun ? file : (File){};
        e->must_undo = begun && !same(file, e->in_force);
}

static void roll_back(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;
        Store store = load(walk, w);
        File file = w->slots[choice_for_rollback(&store)];
        File wanted = same(w->expected.in_force, w->expected.good) ? w->expected.previous : w->expected.good;

        expect(walk, file.text == wanted.text);
        expect(walk, file.text == 0 || wanted.name == 0 || file.name == wanted.name);
        if (file.text != 0)
                apply(walk, disk, file);
        w->rolls_back = w->trial.text != 0;
}

/* A step has failed, the time has run out, or a rollback has come in place of the confirmation. */
static void undo(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;

        (void) record(walk, disk, EVENT_UNDONE, w->expected.in_force);
        w->trial = (File){};
        w->rolls_back = false;
        w->expected.must_undo = w->expected.must_undo && has_crashed(disk);
}

static void commit(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;
        Expected *e = &w->expected;
        File left = e->in_force;

        if (record(walk, disk, w->rolls_back ? EVENT_ROLLBACK : EVENT_COMMIT, w->trial)) {
                accept_file(e, w->trial);
                if (w->rolls_back)
                        keep_out(e, left, w->trial, MARK_YES);
                w->trial = (File){};
                w->rolls_back = e->must_undo = false;
                return;
        }

        /* Only a file that a boot could not store is in force without being the last good one. */
        if (w->rolls_back && !same(left, e->good))
                keep_out(e, left, w->trial, MARK_MAYBE);
        if (!disk->crashes)
                undo(walk, disk, etc);
}

static void lose_current(Walk *walk, Disk *disk, File etc) {
        World *w = disk->world;

        w->slots[SLOT_CURRENT] = (File){};
        w->expected.in_force = w->expected.good;
        w->expected.must_undo = w->expected.must_undo && !same(w->slots[SLOT_TRIAL], w->expected.good);
        restart(walk, disk, etc);
}

static int compare_worlds(const void *a, const void *b) {
        return memcmp(a, b, sizeof(World));
}

static void visit(Walk *walk, const World *world) {
        if (tfind(world, &walk->seen, compare_worlds))
                return;

        State *state = ARENA_NEW(walk->arena, State);
        *state = walk->step;
        state->world = *world;
        assert_non_null(tsearch(state, &walk->seen, compare_worlds));

        walk->last = walk->last->next = state;
        walk->n_states++;
}

/* A daemon that runs writes its notes, and its copy of the files in force if that is wrong. */
static void come_to_rest(World *w, bool crashed) {
        w->runs = w->runs && !crashed;
        if (w->runs) {
                w->slots[SLOT_CURRENT] = w->expected.in_force;
                w->has_daemon_state = true;
        } else {
                w->trial = (File){};
                w->rolls_back = false;
        }
}

static void try_event(Walk *walk, const State *from, const char *name, void (*event)(Walk *, Disk *, File),
                      File file) {
        for (size_t writes = 0;; writes++)
                for (int crashes = !walk->bounds.failing_writes; crashes <= 1; crashes++) {
                        World world = from->world;
                        Disk disk = { &world, .writes_left = writes, .crashes = crashes };

                        walk->step = (State){ .parent = from,
                                              .event = name,
                                              .file = file,
                                              .writes = writes,
                                              .crashes = crashes,
                                              .depth = from->depth + 1 };
                        event(walk, &disk, file);
                        come_to_rest(&world, has_crashed(&disk));
                        visit(walk, &world);
                        if (!disk.interrupted)
                                return;
                }
}

#define TRY(event, file) try_event(walk, state, #event, event, file)

static void try_all_events(Walk *walk, const State *state) {
        const World *w = &state->world;
        bool idle = w->runs && w->trial.text == 0;
        File other = { (uint8_t) (w->expected.in_force.text % walk->bounds.texts + 1), 1, false };

        for (uint8_t name = 1; name <= walk->bounds.names; name++)
                for (uint8_t text = 0; text <= walk->bounds.texts; text++) {
                        File file = { text, name, false }, forced = { text, name, true };

                        TRY(boot, file);
                        if (!idle || text == 0)
                                continue;

                        TRY(refuse, file);
                        TRY(apply, file);
                        if (walk->bounds.force)
                                TRY(apply, forced);
                }

        if (load(walk, w).has_run)
                TRY(restart, other);
        if (w->has_daemon_state)
                TRY(lose_current, other);
        if (idle)
                TRY(roll_back, other);
        if (w->trial.text != 0) {
                TRY(commit, other);
                TRY(undo, other);
        }
}

static void leave_alone(void *node) {
}

static void walk_all(Bounds bounds) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        File first = { 1, 1, false };
        State start = { .world = { .slots[SLOT_LAST_GOOD] = first, .expected.good = first } };
        Walk walk = { arena, .bounds = bounds, .last = &start };

        for (const State *state = &start; state && (bounds.events == 0 || state->depth < bounds.events);
             state = state->next) {
                walk.scratch = arena_new();
                try_all_events(&walk, state);
                arena_free(walk.scratch);
        }

        tdestroy(walk.seen, leave_alone);
        print_message("%zu states\n", walk.n_states);
        assert_true(walk.n_states >= 1000);
}

TEST(every_history_of_three_files) {
        walk_all((Bounds){ .texts = 3, .names = 1 });
}

TEST(every_history_of_two_files_with_force_and_failing_writes) {
        walk_all((Bounds){ .texts = 2, .names = 1, .force = true, .failing_writes = true });
}

TEST(short_histories_of_two_files_under_two_names) {
        walk_all((Bounds){ .texts = 2, .names = 2, .failing_writes = true, .events = 5 });
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(every_history_of_three_files),
                cmocka_unit_test(every_history_of_two_files_with_force_and_failing_writes),
                cmocka_unit_test(short_histories_of_two_files_under_two_names),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
