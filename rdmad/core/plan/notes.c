/* SPDX-License-Identifier: MIT */

#include "plan/notes.h"
#include "model/record.h"

#define NOTES_VERSION 1

static const Field trouble_fields[] = {
        FIELD(Trouble, kind, NAME),
        FIELD(Trouble, target, NAME),
        FIELD(Trouble, reason, NAME),
        {},
};

static const Field notes_fields[] = {
        FIELD(Notes, pid, U32),
        FIELD(Notes, node, TEXT),
        FIELD(Notes, name, TEXT),
        FIELD(Notes, digest, TEXT),
        FIELD(Notes, on_trial, BOOL),
        FIELD(Notes, skipped, TEXT),
        FIELD(Notes, unwritten, TEXT),
        FIELD(Notes, confirm_by, I64),
        FIELD(Notes, etcd_synced, BOOL),
        FIELD_LIST_OF(Notes, troubles, trouble_fields),
        {},
};

void notes_load(Arena *arena, Notes *ret) {
        Notes notes = {};
        Error error;

        *ret = record_load(notes_fields, NOTES_FILE, NOTES_VERSION, arena, &notes, &error) < 0 ? (Notes){}
                                                                                               : notes;
}

json_t *notes_to_json(const Notes *notes) {
        return record_to_versioned_json(notes_fields, notes, NOTES_VERSION);
}

const char *notes_find_trouble(const Notes *notes, const Kind *kind, const char *target) {
        FOREACH(trouble, notes->troubles, notes->n_troubles)
                if (streq(trouble->kind, kind->name) && streq(trouble->target, target))
                        return trouble->reason;
        return NULL;
}
