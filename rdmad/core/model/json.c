/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/file.h"
#include "model/json.h"

#define JSON_FILE_MAX ((size_t) 64 * 1024 * 1024)

json_t *json_text(const char *s) {
        if (!s)
                return json_null();

        json_t *json = json_string(s);
        if (json)
                return json;

        _cleanup_free_ char *copy = xstrdup(s);
        for (char *p = copy; *p; p++)
                if ((unsigned char) *p >= 0x80)
                        *p = '?';
        return must_have(json_string(copy));
}

json_t *json_number_or_null(bool known, int64_t value) {
        return known ? json_integer(value) : json_null();
}

json_t *json_address(const Address *address) {
        return json_text(address_is_set(address) ? ADDRESS_TEXT(address) : NULL);
}

json_t *json_gid(const Address *gid) {
        return json_text(address_is_set(gid) ? GID_TEXT(gid) : NULL);
}

json_t *json_digest(uint64_t digest) {
        return json_sprintf("%016" PRIx64, digest);
}

json_t *json_strings(const Strings *strings) {
        return JSON_LIST(item, strings->items, strings->n, json_text(*item));
}

void json_put(json_t *object, const char *key, json_t *value) {
        must_have(json_object_set_new_nocheck(object, key, value) < 0 ? NULL : object);
}

void json_push(json_t *array, json_t *value) {
        must_have(json_array_append_new(array, value) < 0 ? NULL : array);
}

json_t *json_of(const JsonMember *members) {
        json_t *object = json_object();

        for (; members->key; members++)
                json_put(object, members->key, members->value);
        return object;
}

const char *json_get_text(const json_t *object, const char *key) {
        return json_string_value(json_object_get(object, key));
}

const json_t *json_find_named(const json_t *array, const char *name) {
        const json_t *item;
        size_t i;

        json_array_foreach(array, i, item)
                if (strcaseeq(json_get_text(item, "name"), name))
                        return item;
        return NULL;
}

static int hash_chunk(const char *chunk, size_t size, void *hash) {
        *(uint64_t *) hash = hash_bytes(*(uint64_t *) hash, chunk, size);
        return 0;
}

uint64_t json_hash(const json_t *json) {
        uint64_t hash = HASH_INIT;

        (void) json_dump_callback(json, hash_chunk, &hash, JSON_COMPACT | JSON_ENCODE_ANY);
        return hash ?: 1;
}

int json_file_load(const char *path, int version, json_t **ret, Error *error) {
        _cleanup_free_ char *text = NULL;
        json_error_t problem;
        size_t size;
        int r;

        r = file_read(path, JSON_FILE_MAX, &text, &size);
        if (r < 0)
                return error_set(error, r, "cannot read %s: %m", path);
        if (startswith(text, "\xff\xfe") || startswith(text, "\xfe\xff"))
                return error_set(error, -EBADMSG, "%s: the file is UTF-16; save it as UTF-8", path);

        const char *start = startswith(text, "\xef\xbb\xbf") ?: text;
        _cleanup_json_ json_t *json = json_loadb(start, size - (size_t) (start - text),
                                                 JSON_REJECT_DUPLICATES, &problem);
        if (!json)
                return error_set(error, -EBADMSG, "%s:%d: not JSON: %s", path, problem.line, problem.text);

        json_int_t found = json_integer_value(json_object_get(json, "version"));
        if (found < 1)
                return error_set(error, -EBADMSG, "%s: it has no \"version\", so rdmad did not write it",
                                 path);
        if (found > version)
                return error_set(error, -EPROTONOSUPPORT, "%s: format version %lld needs a newer rdmad",
                                 path, found);

        *ret = TAKE_PTR(json);
        return 0;
}

int json_file_save(const char *path, const json_t *json, Error *error) {
        _cleanup_free_ char *text = must_have(json_dumps(json, JSON_COMPACT));
        int r;

        r = file_replace(path, (struct iovec[]){ { text, strlen(text) }, { (char *) "\n", 1 } }, 2);
        return r < 0 ? error_set(error, r, "cannot write %s: %m", path) : 0;
}
