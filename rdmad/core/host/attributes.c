/* SPDX-License-Identifier: MIT */

#include "host/attributes.h"
#include "base/file.h"

/* docs/adding-a-setting.md shows a row. */
const Attribute attributes[] = {
        {},
};

static char *attribute_directory(const Attribute *attribute, const char *owner) {
        static const char *const parents[] = { "/sys/class/net", "/sys/bus/pci/devices", "/sys" };

        return xasprintf("%s/%s", parents[attribute->of], attribute->of == ATTRIBUTE_OF_NODE ? "" : owner);
}

static void observe(Host *host, AttributeOf of, const char *owner, NamedValue **values, size_t *n) {
        for (const Attribute *attribute = attributes; attribute->key; attribute++) {
                _cleanup_free_ char *directory = attribute_directory(attribute, owner);
                const char *value = attribute->of == of
                                            ? attribute_read(host->arena, directory, attribute->file)
                                            : NULL;

                if (value)
                        *ARENA_APPEND(host->arena, *values, *n) = (NamedValue){ attribute->key, value };
        }
}

void attributes_observe(Host *host) {
        observe(host, ATTRIBUTE_OF_NODE, "", &host->values, &host->n_values);
        FOREACH(link, host->links, host->n_links)
                if (link->in_scope)
                        observe(host, ATTRIBUTE_OF_LINK, link->name, &link->values, &link->n_values);
        FOREACH(function, host->functions, host->n_functions)
                observe(host, ATTRIBUTE_OF_FUNCTION, function->pci, &function->values, &function->n_values);
}

int attribute_set(const Attribute *attribute, const char *owner, const char *value) {
        _cleanup_free_ char *directory = attribute_directory(attribute, owner);

        return attribute_write(directory, attribute->file, value);
}
