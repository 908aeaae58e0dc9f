/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/reader.h"
#include "model/spec.h"

/* All but "watch". It needs spec->cluster, and leaves the spec alone if `group` is NULL. */
void read_etcd(Reader *reader, const Value *group, Spec *spec);

/* "watch", which an override may replace. */
void read_etcd_watch(Reader *reader, const Value *group, Spec *spec);

/* Checks the overrides' "etcd", and that every role to watch is some node's. */
bool check_etcd_watches(Reader *reader, const Value *document, const Roster *roster);
