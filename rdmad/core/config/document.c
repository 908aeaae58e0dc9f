/* SPDX-License-Identifier: MIT */

#include <libconfig.h>

#include "config/document.h"
#include "config/encoding.h"
#include "config/scan.h"
#include "model/keys.h"

#define FORMAT_VERSION 1

/* scan_text() has bounded the depth, and lets no other types through. */
static Value *value_from_setting(Arena *arena, Value *parent, const config_setting_t *setting,
                                 const char *path) {
        const char *key = arena_strdup(arena, config_setting_name(setting));
        Location at = { path, MAX(config_setting_source_line(setting), 1U) };
        Value *value;

        switch (config_setting_type(setting)) {
        case CONFIG_TYPE_STRING:
                return value_add_string(arena, parent, key, config_setting_get_string(setting) ?: "", at);

        case CONFIG_TYPE_BOOL:
                value = value_add(arena, parent, key, VALUE_BOOLEAN, at);
                value->boolean = config_setting_get_bool(setting);
                return value;

        case CONFIG_TYPE_INT:
                value = value_add(arena, parent, key, VALUE_INTEGER, at);
                value->integer = config_setting_get_int(setting);
                value->is_hexadecimal = config_setting_get_format((config_setting_t *) setting) ==
                                        CONFIG_FORMAT_HEX;
                return value;

        default:
                value = value_add(arena, parent, key,
                                  config_setting_is_group(setting) ? VALUE_GROUP : VALUE_LIST, at);
                for (int i = 0; i < config_setting_length(setting); i++)
                        (void) value_from_setting(arena, value,
                                                  config_setting_get_elem(setting, (unsigned) i), path);
                return value;
        }
}

Value *source_parse(Reader *reader, const Source *source) {
        _cleanup_free_ char *text = source_decode(reader, source);
        _cleanup_(config_destroy) config_t config;

        config_init(&config);
        if (!text || !scan_text(reader, source->path, text))
                return NULL;

        if (!config_read_string(&config, text)) {
                reader_fail_at(reader, (Location){ source->path, (uint32_t) config_error_line(&config) },
                               "%s", config_error_text(&config));
                return NULL;
        }
        return value_from_setting(reader->arena, NULL, config_root_setting(&config), source->path);
}

/* The version is checked first, as a later format may have keys that this one lacks. */
static bool check_version(Reader *reader, const Value *root, bool required) {
        const Value *version = value_member(root, "version");
        const char *room[KEYS_MAX];
        Words names = keys_list(node_keys, NULL, false, room);

        if (version && version->type == VALUE_INTEGER && version->integer > FORMAT_VERSION)
                return reader_fail(reader, version,
                                   "version %d needs a newer rdmad; this one reads version %d",
                                   version->integer, FORMAT_VERSION);
        if (version && (version->type != VALUE_INTEGER || version->integer != FORMAT_VERSION))
                return reader_fail_expected(reader, version, "the number %d", FORMAT_VERSION);

        if (!read_group(reader, root, &names))
                return false;

        if (!version && required)
                return reader_fail(reader, root,
                                   "\"version\" is missing; start the file with: version = %d;",
                                   FORMAT_VERSION);
        return true;
}

/* Turns a single path into a list, so that a drop-in's CSV file adds to an earlier one. */
static void wrap_in_list(Arena *arena, Value *value) {
        if (!value || value->type != VALUE_STRING)
                return;

        const char *string = value->string;

        *value = (Value){ .at = value->at, .key = value->key, .next = value->next, .type = VALUE_LIST };
        (void) value_add_string(arena, value, NULL, string, value->at);
}

/* Moves the children of `from` into `into`. */
static bool value_merge(Reader *reader, Value *into, Value *from) {
        if (into->type != from->type && (value_first(into) || value_first(from)))
                return reader_fail(reader, from,
                                   "\"%s\" has another type at %s:%u, so the two cannot be merged",
                                   EXCERPT(from->key), into->at.file, into->at.line);

        if (!value_first(into)) {
                from->next = into->next;
                *into = *from;
                return true;
        }

        for (Value *child = from->first, *next; child; child = next) {
                Value *earlier = value_member(into, child->key);

                next = child->next;
                if (!earlier)
                        value_append(into, child);
                else if (!value_merge(reader, earlier, child))
                        return false;
        }

        if (into->type == VALUE_GROUP && into->n > GROUP_MEMBERS_MAX)
                return reader_fail(reader, from, "this group has more keys than the limit of %u",
                                   GROUP_MEMBERS_MAX);
        return true;
}

const Value *document_read(Reader *reader, const Sources *sources) {
        Value *document = NULL;

        for (const Source *source = sources->first; source; source = source->next) {
                if (source->kind != SOURCE_CONFIG)
                        continue;

                Value *root = source_parse(reader, source);
                if (!root || !check_version(reader, root, !document))
                        return NULL;

                wrap_in_list(reader->arena, value_member(root, "nodes_file"));
                if (!document)
                        document = root;
                else if (!value_merge(reader, document, root))
                        return NULL;
        }
        return document;
}
