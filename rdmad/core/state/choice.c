/* SPDX-License-Identifier: MIT */

#include "state/choice.h"

typedef struct Chooser {
        const Store *store;
        const Copy *current, *trial, *unconfirmed, *good, *outgoing;
        Arena *arena;
        Choice choice;
} Chooser;

bool copy_is(const Copy *copy, const Edition *edition) {
        return copy->state == COPY_WHOLE && copy->edition.digest == edition->digest &&
               copy->edition.node == edition->node;
}

static bool copy_has_texts(const Copy *copy, const Edition *edition) {
        return copy->state == COPY_WHOLE && copy->edition.digest == edition->digest;
}

static bool copy_equals(const Copy *copy, const Copy *file) {
        return copy_is(copy, &file->edition) && copy->forced == file->forced;
}

bool choice_inherits_force(const Store *store, const Edition *edition) {
        return copy_has_texts(&store->copies[SLOT_LAST_GOOD], edition) &&
               store->copies[SLOT_LAST_GOOD].forced;
}

static bool bar_covers(const Bar *bar, const Edition *edition) {
        return bar->edition.digest == edition->digest &&
               (bar->edition.node == edition->node || bar->edition.node == ANY_NODE);
}

/* A bar never applies to the last good file. So a bar can be set before a rollback and lifted after an
 * apply, and the one write that replaces the last good file decides. */
SkipCause choice_find_bar(const Store *store, const Edition *edition) {
        const Copy *good = &store->copies[SLOT_LAST_GOOD], *unconfirmed = &store->copies[SLOT_UNCONFIRMED];
        bool new_texts = !copy_has_texts(good, edition);

        if (copy_is(good, edition))
                return SKIP_NONE;
        if (new_texts ? copy_has_texts(unconfirmed, edition) : copy_is(unconfirmed, edition))
                return SKIP_UNCONFIRMED;

        FOREACH(bar, store->bars, store->n_bars)
                if (bar_covers(bar, edition) && (new_texts || bar->edition.node != ANY_NODE))
                        return bar->cause;
        return SKIP_NONE;
}

static bool has_replaced_last_good(const Store *store) {
        const Copy *outgoing = &store->copies[SLOT_OUTGOING];

        return outgoing->state == COPY_WHOLE && !copy_is(&store->copies[SLOT_LAST_GOOD], &outgoing->edition);
}

Slot choice_for_rollback(const Store *store) {
        const Copy *current = &store->copies[SLOT_CURRENT], *good = &store->copies[SLOT_LAST_GOOD];

        /* A boot on a full disk has not stored its file. */
        if (current->state == COPY_WHOLE && good->state == COPY_WHOLE && !copy_is(good, &current->edition))
                return SLOT_LAST_GOOD;
        return has_replaced_last_good(store) ? SLOT_OUTGOING : SLOT_PREVIOUS;
}

static void add(Chooser *c, Write write) {
        *ARENA_APPEND(c->arena, c->choice.writes, c->choice.n_writes) = write;
}

static void add_at(Chooser *c, WriteType type, Slot slot) {
        add(c, (Write){ type, SLOT_NONE, slot, {} });
}

static void add_move(Chooser *c, WriteType type, Slot from, Slot to) {
        add(c, (Write){ type, from, to, {} });
}

static void add_bar(Chooser *c, Edition edition, SkipCause cause) {
        FOREACH(bar, c->store->bars, c->store->n_bars)
                if (bar->edition.digest == edition.digest && bar->edition.node == edition.node)
                        return;
        add(c, (Write){ WRITE_BAR, SLOT_NONE, SLOT_NONE, { edition, cause } });
}

/* If its texts differ from those that stay in force, the edition is barred under every name. */
static void bar(Chooser *c, const Edition *edition, const Copy *staying, SkipCause cause) {
        if (!copy_has_texts(staying, edition))
                add_bar(c, (Edition){ edition->digest, ANY_NODE }, cause);
        add_bar(c, *edition, cause);
}

static void unbar(Chooser *c, const Edition *edition) {
        FOREACH(bar, c->store->bars, c->store->n_bars)
                if (bar_covers(bar, edition))
                        add(c, (Write){ WRITE_UNBAR, SLOT_NONE, SLOT_NONE, *bar });
}

static void finish_outgoing(Chooser *c) {
        if (has_replaced_last_good(c->store))
                add_move(c, WRITE_MOVE, SLOT_OUTGOING, SLOT_PREVIOUS);
        else if (c->outgoing->state != COPY_NONE)
                add_at(c, WRITE_REMOVE, SLOT_OUTGOING);
}

/* Bars the file in SLOT_UNCONFIRMED before that slot is reused. */
static void vacate_unconfirmed(Chooser *c) {
        if (c->unconfirmed->state == COPY_WHOLE && !copy_is(c->good, &c->unconfirmed->edition))
                bar(c, &c->unconfirmed->edition, c->good, SKIP_UNCONFIRMED);
        if (c->unconfirmed->state != COPY_NONE)
                add_at(c, WRITE_REMOVE, SLOT_UNCONFIRMED);
}

/* The vital write comes from SLOT_UNCONFIRMED if it can, as that needs no free space. */
static void replace_last_good(Chooser *c, const Copy *file, bool on_trial, bool rolled_back) {
        bool leaves = c->good->state == COPY_WHOLE && !copy_is(c->good, &file->edition);
        bool staged = on_trial && copy_equals(c->unconfirmed, file);

        finish_outgoing(c);
        if (!staged && !copy_equals(c->good, file))
                vacate_unconfirmed(c);
        if (leaves && !rolled_back)
                unbar(c, &c->good->edition);
        if (leaves)
                add_move(c, WRITE_LINK, SLOT_LAST_GOOD, SLOT_OUTGOING);

        if (staged)
                add_move(c, WRITE_MOVE, SLOT_UNCONFIRMED, SLOT_LAST_GOOD);
        else if (!copy_equals(c->good, file))
                add_at(c, WRITE_PUT, SLOT_LAST_GOOD);
        c->choice.n_vital = c->choice.n_writes;

        if (on_trial && copy_equals(c->trial, file))
                add_move(c, WRITE_MOVE, SLOT_TRIAL, SLOT_CURRENT);
        else
                add_at(c, WRITE_PUT, SLOT_CURRENT);
        if (on_trial && !copy_equals(c->trial, file))
                add_at(c, WRITE_REMOVE, SLOT_TRIAL);
        if (leaves)
                add_move(c, WRITE_MOVE, SLOT_OUTGOING, SLOT_PREVIOUS);
}

static void begin_trial(Chooser *c, const Copy *file) {
        /* A leftover trial copy could pass for committed once SLOT_UNCONFIRMED has changed. */
        if (c->trial->state != COPY_NONE)
                add_at(c, WRITE_REMOVE, SLOT_TRIAL);

        /* The file in force needs no write to disk, so it can be applied again while that is full. */
        if (!copy_equals(c->good, file) || !copy_is(c->current, &file->edition)) {
                vacate_unconfirmed(c);
                add_at(c, WRITE_PUT, SLOT_UNCONFIRMED);
        }
        add_at(c, WRITE_PUT, SLOT_TRIAL);
        c->choice.n_vital = c->choice.n_writes;
}

static void commit(Chooser *c, const Copy *file, bool rolled_back) {
        const Copy *left = c->current->state == COPY_WHOLE ? c->current : c->good;

        rolled_back = rolled_back && left->state == COPY_WHOLE && !copy_is(left, &file->edition);
        if (rolled_back)
                bar(c, &left->edition, file, SKIP_ROLLED_BACK);

        replace_last_good(c, file, true, rolled_back);
        unbar(c, &file->edition);
}

static void refuse(Chooser *c, const Copy *file) {
        if (!copy_is(c->good, &file->edition) && !copy_is(c->current, &file->edition))
                bar(c, &file->edition, c->good, SKIP_REFUSED);
        c->choice.n_vital = c->choice.n_writes;
}

static bool name_was_tried(const Chooser *c, uint64_t node) {
        FOREACH(bar, c->store->bars, c->store->n_bars)
                if (bar->edition.node == node)
                        return true;
        return c->unconfirmed->state == COPY_WHOLE && c->unconfirmed->edition.node == node;
}

/* A boot under a name that no apply has seen is that of another machine, on a copy of the disk. Neither
 * falling back nor a rollback may give it the addresses of its original. */
static void take_name(Chooser *c, uint64_t node) {
        if (c->store->has_run || c->good->state != COPY_WHOLE || c->good->edition.node == ANY_NODE ||
            node == ANY_NODE || node == c->good->edition.node || name_was_tried(c, node))
                return;

        finish_outgoing(c);
        vacate_unconfirmed(c);
        unbar(c, &c->good->edition);
        if (has_replaced_last_good(c->store) || c->store->copies[SLOT_PREVIOUS].state == COPY_WHOLE)
                add_at(c, WRITE_NAME, SLOT_PREVIOUS);
        add_at(c, WRITE_NAME, SLOT_LAST_GOOD);
}

static void fall_back(Chooser *c) {
        c->choice.source = c->good->state == COPY_WHOLE ? SLOT_LAST_GOOD : SLOT_NONE;
        add_at(c, WRITE_PUT, SLOT_CURRENT);
}

static void boot(Chooser *c, const Copy *etc) {
        Copy file = { COPY_WHOLE, etc->edition, choice_inherits_force(c->store, &etc->edition) };

        c->choice.cause = etc->state == COPY_WHOLE ? choice_find_bar(c->store, &etc->edition) : SKIP_INVALID;
        if (c->choice.cause == SKIP_NONE) {
                c->choice.source = SLOT_ETC;
                c->choice.force = file.forced;
                replace_last_good(c, &file, false, false);
                return;
        }

        c->choice.undo = c->choice.cause == SKIP_UNCONFIRMED;
        c->choice.force = c->good->state == COPY_WHOLE && c->good->forced;
        fall_back(c);
}

/* A restart never reads /etc, not even if the copies of this boot are lost. */
static void restart(Chooser *c) {
        const Edition *tried = &c->trial->edition;
        bool is_news = c->trial->state == COPY_WHOLE && !copy_is(c->current, tried);

        if (is_news && copy_is(c->good, tried) && !copy_is(c->unconfirmed, tried)) {
                c->choice.source = SLOT_TRIAL;
                add_move(c, WRITE_MOVE, SLOT_TRIAL, SLOT_CURRENT);
                return;
        }

        c->choice.undo = c->trial->state != COPY_NONE;
        c->choice.force = is_news && c->trial->forced;
        if (c->current->state == COPY_WHOLE)
                c->choice.source = SLOT_CURRENT;
        else
                fall_back(c);
}

Choice choice_make(const Store *store, Event event, const Copy *file, Arena *arena) {
        Chooser c = {
                .store = store,
                .current = &store->copies[SLOT_CURRENT],
                .trial = &store->copies[SLOT_TRIAL],
                .unconfirmed = &store->copies[SLOT_UNCONFIRMED],
                .good = &store->copies[SLOT_LAST_GOOD],
                .outgoing = &store->copies[SLOT_OUTGOING],
                .arena = arena,
        };

        switch (event) {
        case EVENT_NAME:
                take_name(&c, file->edition.node);
                break;
        case EVENT_START:
                if (store->has_run)
                        restart(&c);
                else
                        boot(&c, file);
                break;
        case EVENT_ADOPT:
                boot(&c, file);
                break;
        case EVENT_REFUSE:
                refuse(&c, file);
                break;
        case EVENT_TRY:
                begin_trial(&c, file);
                break;
        case EVENT_COMMIT:
        case EVENT_ROLLBACK:
                commit(&c, file, event == EVENT_ROLLBACK);
                break;
        case EVENT_UNDONE:
                add_at(&c, WRITE_REMOVE, SLOT_TRIAL);
                break;
        }
        return c.choice;
}

Choice choice_for_next_boot(const Store *store, const Copy *etc, Arena *arena) {
        Store booted = *store;

        booted.copies[SLOT_CURRENT] = booted.copies[SLOT_TRIAL] = (Copy){};
        booted.has_run = false;
        return choice_make(&booted, EVENT_START, etc, arena);
}

int choice_carry_out(const Choice *choice, int (*write)(const Write *write, void *userdata),
                     void *userdata) {
        for (size_t i = 0; i < choice->n_writes; i++) {
                const Write *next = &choice->writes[i];
                int r = write(next, userdata);

                if (r >= 0)
                        continue;

                /* A file whose trial could not begin has not been tried. */
                if (next->type == WRITE_PUT && next->to == SLOT_TRIAL && i > 0 &&
                    next[-1].to == SLOT_UNCONFIRMED)
                        (void) write(&(Write){ WRITE_REMOVE, SLOT_NONE, SLOT_UNCONFIRMED, {} }, userdata);
                return i < choice->n_vital ? r : 0;
        }
        return 0;
}
