/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/reader.h"

/* Reads all keys but "watch". It needs spec->cluster, and does nothing if `group` is NULL. */
void read_etcd(Reader *reader, const Value *group, Spec *spec);

/* Reads "watch", which an override may replace. */
void read_etcd_watch(Reader *reader, const Value *group, Spec *spec);

/* Checks the overrides' "etcd", and that every role to watch is some node's. */
bool check_etcd_watches(Reader *reader, const Value *document, const Roster *roster);
