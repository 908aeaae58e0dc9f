/* SPDX-License-Identifier: MIT */

#include "config/value.h"
#include "base/text.h"

void value_append(Value *parent, Value *child) {
        *(parent->last ? &parent->last->next : &parent->first) = child;
        parent->last = child;
        parent->n++;
        child->next = NULL;
}

Value *value_add(Arena *arena, Value *parent, const char *key, ValueType type, Location at) {
        Value *value = ARENA_NEW(arena, Value);

        value->at = at;
        value->type = type;
        value->is_entry = parent && parent->type == VALUE_LIST;
        value->key = value->is_entry ? parent->key : key;
        if (parent)
                value_append(parent, value);
        return value;
}

Value *value_add_string(Arena *arena, Value *parent, const char *key, const char *string, Location at) {
        Value *value = value_add(arena, parent, key, VALUE_STRING, at);

        value->string = strstrip(arena_strdup(arena, string));
        return value;
}

static bool value_has_children(const Value *value) {
        return value && (value->type == VALUE_GROUP || value->type == VALUE_LIST);
}

Value *value_first(const Value *value) {
        return value_has_children(value) ? value->first : NULL;
}

size_t value_length(const Value *value) {
        return value_has_children(value) ? value->n : 0;
}

static Value *find_member(const Value *group, const char *key, int (*compare)(const char *, const char *)) {
        if (!group || group->type != VALUE_GROUP)
                return NULL;

        for (Value *member = group->first; member; member = member->next)
                if (compare(member->key, key) == 0)
                        return member;
        return NULL;
}

Value *value_member(const Value *group, const char *key) {
        return find_member(group, key, strcmp);
}

Value *value_member_in_any_case(const Value *group, const char *key) {
        return find_member(group, key, strcasecmp);
}
