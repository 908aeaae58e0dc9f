/* SPDX-License-Identifier: MIT */
#pragma once

/* Settings that are one file in sysfs. One row serves to observe, read and write each. */

#include "model/host.h"

typedef enum AttributeOf {
        ATTRIBUTE_OF_LINK,     /* below /sys/class/net/NAME, for each cabled link of a network */
        ATTRIBUTE_OF_FUNCTION, /* below /sys/bus/pci/devices/ADDRESS, for the cards of those links */
        ATTRIBUTE_OF_NODE,     /* below /sys, for a key at the top level */
} AttributeOf;

typedef struct Attribute {
        const char *key; /* in model/keys.c; NULL ends the table */
        AttributeOf of;
        const char *file;
        Disturbs disturbs;
        const char *finding; /* as in a Kind */
} Attribute;

extern const Attribute attributes[];

/* Fills in the `values` of the host, and of its links in scope and their PCI functions. */
void attributes_observe(Host *host);
/* `owner` is the link's name or the PCI address. */
int attribute_set(const Attribute *attribute, const char *owner, const char *value);
