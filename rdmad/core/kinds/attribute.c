/* SPDX-License-Identifier: MIT */

/* The settings of host/attributes.c. A target is LINK/KEY, PCI-ADDRESS/KEY or node/KEY. */

#include "host/attributes.h"
#include "plan/step.h"

static const Attribute *find_attribute(const char *target) {
        for (const Attribute *attribute = attributes; attribute->key; attribute++)
                if (streq(attribute->key, target_split(target).rest))
                        return attribute;
        return NULL;
}

static void want_values(Wants *w, const Attachment *at, const char *netdev, const NamedValue *values,
                        size_t n) {
        const Link *link = host_link(w->host, netdev);

        for (const Attribute *attribute = attributes; attribute->key; attribute++) {
                const char *value = named_value_find(values, n, attribute->key);
                const char *owner = attribute->of == ATTRIBUTE_OF_FUNCTION && link && link->pci ? link->pci
                                                                                                : netdev;

                if (!value)
                        continue;

                Setting *setting = want(w, at, arena_printf(w->arena, "%s/%s", owner, attribute->key),
                                        value);
                setting->finding = attribute->finding;
        }
}

static void attribute_want(Wants *w) {
        want_values(w, NULL, "node", w->spec->values, w->spec->n_values);

        FOREACH(at, w->plan->attachments, w->plan->n_attachments) {
                Strings links = attachment_cabled_links(at, w->arena);

                FOREACH(link, links.items, links.n)
                        want_values(w, at, *link, at->network->values, at->network->n_values);
        }
}

static void attribute_observe(ObserveOptions *options, const Spec *spec, const LedgerEntry *entry,
                              Arena *arena) {
        for (const Attribute *attribute = attributes; attribute->key; attribute++)
                if (strings_contain(&spec->keys, attribute->key))
                        options->flags |= OBSERVE_ATTRIBUTES;
}

static Reading attribute_get(const Host *host, const char *target, Arena *arena) {
        TargetParts parts = target_split(target);
        const Link *link = host_link(host, parts.head);
        const PciFunction *function = host_function(host, parts.head);
        const char *value = named_value_find(host->values, host->n_values, parts.rest);

        if (!value && link)
                value = named_value_find(link->values, link->n_values, parts.rest);
        if (!value && function)
                value = named_value_find(function->values, function->n_values, parts.rest);
        if (!value || !find_attribute(target))
                return reading_unavailable(arena, "sysfs has no such file for %s", parts.head);
        return (Reading){ .value = value, .instance = link ? link->ifindex : 0 };
}

static void attribute_assess(Step *step, const Plan *plan, const Host *host) {
        if (step->from && find_attribute(step->target)->disturbs != DISTURBS_NOTHING)
                step_disturb(step, plan, target_split(step->target).head);
}

static int attribute_write_value(const Host *host, const char *target, const char *value, Error *error) {
        int r = attribute_set(find_attribute(target), target_split(target).head, value);

        return r < 0 ? error_set(error, r, "%m") : 0;
}

const Kind attribute_kind = {
        .name = "sysfs",
        .flags = KIND_ON_LINK | KIND_CHECKED,
        .disturbs = DISTURBS_ASSESSED,
        .needs = OBSERVE_ATTRIBUTES,
        .title = "the value",
        .observe = attribute_observe,
        .want = attribute_want,
        .get = attribute_get,
        .assess = attribute_assess,
        .set = attribute_write_value,
};
