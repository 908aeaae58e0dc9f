/* SPDX-License-Identifier: MIT */
#pragma once

/* Shorthands for jansson. What is unknown is null. */

#include <jansson.h>

#include "base/error.h"
#include "table/address.h"

#define _cleanup_json_ _cleanup_(json_decrefp)

/* Null for NULL. Bytes that are not UTF-8 become '?', so that one odd name spoils nothing else. */
json_t *json_text(const char *s);
json_t *json_number_or_null(bool known, int64_t value);
#define json_count(value) json_number_or_null((value) >= 0, (value))
#define json_word(words, value) json_text(word_of((words), (value)))
json_t *json_address(const Address *address);
json_t *json_gid(const Address *gid);
json_t *json_digest(uint64_t digest);
json_t *json_strings(const Strings *strings);

/* Both take over `value`. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

typedef struct JsonMember {
        const char *key; /* NULL ends a list */
        json_t *value;
} JsonMember;

/* JSON_OF({ "id", json_integer(7) }, ...) is an object with these members. It takes over the values. */
json_t *json_of(const JsonMember *members);
#define JSON_OF(...) json_of((const JsonMember[]){ __VA_ARGS__, {} })

/* An array that has `value` for each `item` of the C array. */
#define JSON_LIST(item, array, n, value)               \
        ({                                             \
                json_t *item##_list = json_array();    \
                FOREACH(item, array, n)                \
                        json_push(item##_list, value); \
                item##_list;                           \
        })

/* NULL if the member is missing or is no string. */
const char *json_get_text(const json_t *object, const char *key);
#define json_get_number(object, key) json_integer_value(json_object_get((object), (key)))
#define json_get_flag(object, key) json_is_true(json_object_get((object), (key)))

/* The object in a list whose "name" this is, in any case; or NULL. */
const json_t *json_find_named(const json_t *array, const char *name);

/* To tell whether a value has changed without keeping the old one. Never 0. */
uint64_t json_hash(const json_t *json);

/* Our stored files are objects with a "version". Loading refuses one above `version`. */
int json_file_load(const char *path, int version, json_t **ret, Error *error);
int json_file_save(const char *path, const json_t *json, Error *error);
