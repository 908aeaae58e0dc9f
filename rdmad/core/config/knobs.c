/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/ascii.h"
#include "config/knobs.h"
#include "config/port.h"

#define KNOB_TEXT_MAX 127U
#define WORD_CHARACTERS ALPHANUMERICS "_"

typedef enum Tool {
        TOOL_MSTCONFIG,
        TOOL_DEVLINK,
} Tool;

bool read_assignment(Reader *reader, const Value *value, const char *example, NamedValue *ret) {
        char *name = value->type == VALUE_STRING ? arena_strdup(reader->arena, value->string) : NULL;
        char *equals = name ? strchr(name, '=') : NULL;

        if (!equals || equals == name || equals[1] == '\0')
                return reader_fail_expected(reader, value, "\"NAME=VALUE\", such as \"%s\"", example);

        *equals = '\0';
        *ret = (NamedValue){ strstrip(name), strstrip(equals + 1) };
        return true;
}

void knobs_add(Reader *reader, const Value *value, const NamedValue *knob, NamedValue **knobs,
               size_t *n_knobs) {
        FOREACH(other, *knobs, *n_knobs) {
                if (!streq(other->name, knob->name))
                        continue;

                if (!streq(other->value, knob->value))
                        reader_fail(reader, value, "%s is set twice, to \"%s\" and to \"%s\"", knob->name,
                                    other->value, knob->value);
                return;
        }

        *ARENA_APPEND(reader->arena, *knobs, *n_knobs) = *knob;
}

static char *copy_in_case(Arena *arena, const char *s, char (*convert)(char)) {
        char *copy = arena_strndup(arena, s, SIZE_MAX);

        for (char *p = copy; *p; p++)
                *p = convert(*p);
        return copy;
}

/* A word, which a number in `brackets` may follow: NAME[3], ETH(2). Such a text cannot pass for an option or
 * for a second assignment on a command line. */
static bool is_word_with_number(const char *s, const char *brackets) {
        const char *rest = s + strspn(s, WORD_CHARACTERS);

        if (rest == s || strlen(s) > KNOB_TEXT_MAX)
                return false;
        if (*rest == '\0')
                return true;

        size_t n = strspn(rest + 1, DIGITS);
        return brackets && rest[0] == brackets[0] && n > 0 && streq(rest + 1 + n, brackets + 1);
}

/* Returns NULL if the text is no value. */
static const char *knob_value_normalize(Arena *arena, Tool tool, const char *s) {
        bool hexadecimal = strncasecmp(s, "0x", 2) == 0 && consists_of(s + 2, HEX_DIGITS);

        if (hexadecimal || consists_of(s, DIGITS)) {
                errno = 0;
                uint64_t number = strtoull(s, NULL, hexadecimal ? 16 : 10);
                bool maybe_octal = !hexadecimal && s[0] == '0' && s[1] != '\0';

                return errno != 0 || maybe_octal ? NULL : arena_printf(arena, "%" PRIu64, number);
        }

        if (!is_word_with_number(s, tool == TOOL_MSTCONFIG ? "()" : NULL))
                return NULL;
        if (tool == TOOL_DEVLINK || strcaseeq(s, "true") || strcaseeq(s, "false"))
                return copy_in_case(arena, s, ascii_lower);
        return arena_strdup(arena, s);
}

static bool read_knob_member(Reader *reader, const Value *value, NamedValue *ret) {
        ret->name = value->key;

        switch (value->type) {
        case VALUE_STRING:
                ret->value = value->string;
                return true;
        case VALUE_INTEGER:
                ret->value = arena_printf(reader->arena, "%d", value->integer);
                return true;
        case VALUE_BOOLEAN:
                ret->value = value->boolean ? "true" : "false";
                return true;
        default:
                return reader_fail_expected(reader, value, "a string, a number, true or false");
        }
}

static bool read_knob(Reader *reader, const Value *value, Tool tool, NamedValue *ret) {
        bool mstconfig = tool == TOOL_MSTCONFIG;
        NamedValue given = { "", "" };

        if (value->is_entry ? !read_assignment(reader, value, "NAME[3]=1", &given)
                            : !read_knob_member(reader, value, &given))
                return false;

        if (!is_word_with_number(given.name, mstconfig ? "[]" : NULL))
                return reader_fail(reader, value,
                                   "\"%s\" is not the name of a knob, which is letters, digits and '_'%s",
                                   EXCERPT(given.name), mstconfig ? ", and maybe an index such as [3]" : "");

        ret->name = copy_in_case(reader->arena, given.name, mstconfig ? ascii_upper : ascii_lower);
        ret->value = knob_value_normalize(reader->arena, tool, given.value);
        if (!ret->value)
                return reader_fail(
                        reader, value,
                        "the value of %s must be one word, or a number with no sign or leading zero, not \"%s\"",
                        ret->name, EXCERPT(given.value));
        return true;
}

static void read_knobs(Reader *reader, const Value *value, Tool tool, NamedValue **knobs, size_t *n_knobs) {
        /* A key cannot have an index, so mstconfig's knobs may also come as a list of assignments. */
        bool as_list = tool == TOOL_MSTCONFIG && value && value->type == VALUE_LIST;

        if (as_list ? !read_list(reader, value, LIST_ENTRIES_MAX) : !read_group(reader, value, NULL))
                return;

        VALUE_FOREACH(child, value) {
                NamedValue knob = {};

                if (!read_knob(reader, child, tool, &knob))
                        return;
                knobs_add(reader, child, &knob, knobs, n_knobs);
        }
}

static void read_firmware_match(Reader *reader, const Value *group, const Networks *networks,
                                FirmwareSpec *firmware) {
        if (!read_group(reader, group, WORDS("network", "pci", "driver")))
                return;

        /* Firmware is never rolled back, so "every device" is not a default. */
        if (value_length(group) == 0)
                reader_fail(reader, group, "\"match\" needs \"network\", \"pci\" or \"driver\"");

        const Value *network = value_member(group, "network");
        const char *name = read_string(reader, network);
        int index = name ? networks_resolve(reader, networks, name, network->at) : -ENOENT;
        if (index >= 0)
                firmware->network = arena_strdup(reader->arena, networks->items[index].spec.name);

        const char *driver = read_name(reader, value_member(group, "driver"));
        if (driver)
                firmware->driver = copy_in_case(reader->arena, driver, ascii_lower);

        firmware->pci = read_pci(reader, value_member(group, "pci"));
}

void read_firmware(Reader *reader, const Value *list, const Networks *networks, Spec *spec) {
        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->n_firmware = 0;
        VALUE_FOREACH(entry, list) {
                FirmwareSpec f = {};

                if (!read_group(reader, entry, WORDS("match", "mstconfig", "devlink")))
                        return;

                read_firmware_match(reader, read_required(reader, entry, "match"), networks, &f);
                read_knobs(reader, value_member(entry, "mstconfig"), TOOL_MSTCONFIG, &f.mstconfig,
                           &f.n_mstconfig);
                read_knobs(reader, value_member(entry, "devlink"), TOOL_DEVLINK, &f.devlink, &f.n_devlink);
                if (f.n_mstconfig + f.n_devlink == 0)
                        reader_fail(
                                reader, entry,
                                "this entry of \"firmware\" sets nothing; it needs \"mstconfig\" or \"devlink\"");

                *ARENA_APPEND(reader->arena, spec->firmware, spec->n_firmware) = f;
        }
}
