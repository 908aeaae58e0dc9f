/* SPDX-License-Identifier: MIT */
#pragma once

/* Plain structs to and from JSON. One table of fields drives both directions, so they cannot drift apart. */

#include "model/json.h"

typedef enum FieldType {
        FIELD_NAME, /* a text that must be there */
        FIELD_TEXT,
        FIELD_BOOL,
        FIELD_U32,
        FIELD_I32, /* -1 is null, as for the next */
        FIELD_I64,
        FIELD_ENUM,
        FIELD_ADDRESS,
        FIELD_GID,
        FIELD_PREFIX,
        FIELD_STRINGS,
        FIELD_LIST,
} FieldType;

typedef struct Field {
        const char *key; /* NULL ends the table */
        FieldType type;
        size_t offset;

        const Words *words; /* for an enum */

        const struct Field *element; /* for a list */
        size_t element_size;
        size_t count_offset;
} Field;

#define FIELD_AS(name, record, member, field_type) \
        { .key = (name), .type = FIELD_##field_type, .offset = offsetof(record, member) }
#define FIELD(record, member, field_type) FIELD_AS(#member, record, member, field_type)

#define FIELD_WORD_AS(name, record, member, enum_words) \
        { .key = (name), .type = FIELD_ENUM, .offset = offsetof(record, member), .words = &(enum_words) }
#define FIELD_WORD(record, member, enum_words) FIELD_WORD_AS(#member, record, member, enum_words)

/* The array `member`, which has `n_member` elements. */
#define FIELD_LIST_AS(name, record, member, fields)                                                         \
        {                                                                                                   \
                .key = (name), .type = FIELD_LIST, .offset = offsetof(record, member), .element = (fields), \
                .element_size = sizeof(*((record *) NULL)->member),                                         \
                .count_offset = offsetof(record, n_##member),                                               \
        }
#define FIELD_LIST_OF(record, member, fields) FIELD_LIST_AS(#member, record, member, fields)

/* Adds the fields to `object`, and returns it. */
json_t *record_to_json(const Field *fields, const void *record, json_t *object);

/* A key that is missing reads as null, and an unknown one is passed over, so that old and new versions read
 * each other's files. */
int record_from_json(const Field *fields, const json_t *object, Arena *arena, void *record, Error *error);

/* The same for one of our stored files. See json_file_load(). */
int record_load(const Field *fields, const char *path, int version, Arena *arena, void *record,
                Error *error);
json_t *record_to_versioned_json(const Field *fields, const void *record, int version);
