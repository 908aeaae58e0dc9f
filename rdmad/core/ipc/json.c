/* SPDX-License-Identifier: MIT */

#include "ipc/json.h"

#define DEPTH_MAX 8

/* An empty list has to have the type that a full one would. */
static bool key_lists_objects(const char *key) {
        static const char *const keys[] = { "endpoints", "gids", "networks", "pkeys", "steps" };

        return FIND(known, keys, ELEMENTSOF(keys), streq(*known, key));
}

static const char *signature_of(const json_t *json, const char *key) {
        switch (json_typeof(json)) {
        case JSON_OBJECT:
                return "a{sv}";
        case JSON_ARRAY:
                return key_lists_objects(key) || json_is_object(json_array_get(json, 0)) ? "aa{sv}" : "as";
        case JSON_STRING:
                return "s";
        case JSON_INTEGER:
                return "x";
        case JSON_REAL:
                return "d";
        default:
                return "b";
        }
}

static int append_value(sd_bus_message *message, const json_t *json, const char *signature);

static int append_member(sd_bus_message *message, const char *key, const json_t *value) {
        const char *signature = signature_of(value, key);
        int r;

        r = sd_bus_message_open_container(message, 'e', "sv");
        if (r >= 0)
                r = sd_bus_message_append_basic(message, 's', key);
        if (r >= 0)
                r = sd_bus_message_open_container(message, 'v', signature);
        if (r >= 0)
                r = append_value(message, value, signature);
        if (r >= 0)
                r = sd_bus_message_close_container(message);
        return r < 0 ? r : sd_bus_message_close_container(message);
}

static int append_container(sd_bus_message *message, const json_t *json, const char *contents) {
        const json_t *item;
        const char *key;
        size_t i;
        int r;

        r = sd_bus_message_open_container(message, 'a', contents);
        json_array_foreach(json, i, item)
                if (r >= 0)
                        r = append_value(message, item, contents);
        json_object_foreach((json_t *) json, key, item)
                if (r >= 0 && !json_is_null(item))
                        r = append_member(message, key, item);
        return r < 0 ? r : sd_bus_message_close_container(message);
}

static int append_value(sd_bus_message *message, const json_t *json, const char *signature) {
        switch (signature[0]) {
        case 'a':
                return append_container(message, json, signature + 1);
        case 's':
                return sd_bus_message_append_basic(message, 's', json_string_value(json));
        case 'x':
                return sd_bus_message_append_basic(message, 'x', &(int64_t){ json_integer_value(json) });
        case 'd':
                return sd_bus_message_append_basic(message, 'd', &(double){ json_real_value(json) });
        default:
                return sd_bus_message_append_basic(message, 'b', &(int){ json_is_true(json) });
        }
}

int bus_append_json(sd_bus_message *message, const json_t *json) {
        return append_value(message, json, signature_of(json, NULL));
}

int bus_append_objects(sd_bus_message *message, const json_t *array) {
        return append_value(message, array, "aa{sv}");
}

static int read_basic(sd_bus_message *message, char type, json_t **ret) {
        union {
                const char *s;
                uint8_t y;
                int16_t n;
                uint16_t q;
                int32_t i;
                uint32_t u;
                int64_t x;
                double d;
        } value = {};
        int r;

        r = sd_bus_message_read_basic(message, type, &value);
        if (r < 0)
                return r;

        if (strchr("sog", type))
                *ret = json_text(value.s);
        else if (type == 'b')
                *ret = json_boolean(value.i);
        else if (type == 'd')
                *ret = json_real(value.d) ?: json_null();
        else
                *ret = json_integer(type == 'y'   ? value.y
                                    : type == 'n' ? value.n
                                    : type == 'q' ? value.q
                                    : type == 'i' ? value.i
                                    : type == 'u' ? (int64_t) value.u
                                                  : value.x);
        return 0;
}

static int read_value(sd_bus_message *message, int depth, json_t **ret);

/* The items of a variant, a list or a dictionary entry. */
static int read_items(sd_bus_message *message, char type, const char *contents, int depth, json_t **ret) {
        _cleanup_json_ json_t *items = json_array();
        int r;

        for (r = sd_bus_message_enter_container(message, type, contents);
             r >= 0 && sd_bus_message_at_end(message, false) == 0;) {
                json_t *item = NULL;

                r = read_value(message, depth + 1, &item);
                if (r >= 0)
                        json_push(items, item);
        }
        if (r >= 0)
                r = sd_bus_message_exit_container(message);
        if (r >= 0)
                *ret = TAKE_PTR(items);
        return r;
}

static json_t *pairs_to_object(const json_t *pairs) {
        json_t *object = json_object();
        const json_t *pair;
        size_t i;

        json_array_foreach(pairs, i, pair)
                json_put(object, json_string_value(json_array_get(pair, 0)),
                         json_incref(json_array_get(pair, 1)));
        return object;
}

static int read_value(sd_bus_message *message, int depth, json_t **ret) {
        _cleanup_json_ json_t *items = NULL;
        const char *contents;
        char type;
        int r;

        r = sd_bus_message_peek_type(message, &type, &contents);
        if (r <= 0 || depth > 2 * DEPTH_MAX)
                return r < 0 ? r : -EBADMSG;
        if (!contents)
                return read_basic(message, type, ret);

        bool is_object = type == 'a' && startswith(contents, "{s");
        r = read_items(message, type, contents, depth, &items);
        if (r < 0)
                return r;

        *ret = is_object ? pairs_to_object(items)
                         : json_incref(type == 'v' ? json_array_get(items, 0) : items);
        return 0;
}

int bus_read_json(sd_bus_message *message, json_t **ret) {
        return read_value(message, 0, ret);
}
