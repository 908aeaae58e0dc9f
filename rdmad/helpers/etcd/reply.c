/* SPDX-License-Identifier: MIT */

/* Nine tenths of a listing are the values' base64, which jansson would read a byte at a time, for longer
 * than etcd takes to send it. So the values are cut out before it parses, and put back after. */

#include <inttypes.h>

#include "helpers/etcd/reply.h"

#define VALUE_START "\"value\":\""

typedef struct Span {
        const char *start;
        size_t length;
} Span;

typedef struct Values {
        Span *items;
        size_t n, used;
} Values;

/* Copies the rest to `out`, and gives its size. It stops cutting at a value with an escape. */
static size_t cut_values(const char *p, const char *end, char *out, Values *values, Arena *arena) {
        char *next = out;

        for (const char *found; (found = memmem(p, (size_t) (end - p), VALUE_START, strlen(VALUE_START)));) {
                const char *start = found + strlen(VALUE_START);
                const char *quote = memchr(start, '"', (size_t) (end - start));

                if (!quote || memchr(start, '\\', (size_t) (quote - start)))
                        break;

                *LIST_APPEND(arena, values) = (Span){ start, (size_t) (quote - start) };
                next = mempcpy(next, p, (size_t) (start - p));
                p = quote;
        }

        next = mempcpy(next, p, (size_t) (end - p));
        return (size_t) (next - out);
}

/* jansson keeps members in their order, and bounds the depth. */
static void put_values_back(json_t *json, Values *values) {
        const char *key;
        json_t *item;
        size_t i;

        json_array_foreach(json, i, item)
                put_values_back(item, values);

        json_object_foreach(json, key, item) {
                if (!json_is_string(item) || !streq(key, "value")) {
                        put_values_back(item, values);
                        continue;
                }

                i = values->used++;
                if (i < values->n)
                        (void) json_string_setn_nocheck(item, values->items[i].start,
                                                        values->items[i].length);
        }
}

json_t *reply_parse(const char *body, size_t size) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        _cleanup_free_ char *rest = xreallocarray(NULL, size + 1, 1);
        Values values = {};

        size_t rest_size = cut_values(body, body + size, rest, &values, arena);
        _cleanup_json_ json_t *json = json_loadb(rest, rest_size, 0, NULL);
        put_values_back(json, &values);

        /* Otherwise some value is spelt in a way that etcd does not use. */
        return values.used == values.n ? TAKE_PTR(json) : json_loadb(body, size, 0, NULL);
}

uint64_t reply_number(const json_t *object, const char *key) {
        uint64_t number;

        return parse_unsigned(json_get_text(object, key) ?: "", UINT64_MAX, &number) < 0 ? 0 : number;
}

json_t *request_number(uint64_t number) {
        return json_sprintf("%" PRIu64, number);
}
