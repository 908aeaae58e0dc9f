/* SPDX-License-Identifier: MIT */
#pragma once

/* The settings of a node as a whole. Each function leaves the spec alone if its value is NULL. Otherwise a
 * list replaces what the spec has, and a group merges with it. */

#include "config/reader.h"

void read_memlock(Reader *reader, const Value *group, Spec *spec);
void read_hugepages(Reader *reader, const Value *list, Spec *spec);
void read_sysctl(Reader *reader, const Value *list, Spec *spec);
void read_modules(Reader *reader, const Value *list, Spec *spec);
void read_profiles(Reader *reader, const Value *list, Spec *spec);
