/* SPDX-License-Identifier: MIT */
#pragma once

/* Tells the events of rtnetlink that could change a Host from those about others' links and routes. */

#include "model/scope.h"

/* `events` is one datagram. */
bool events_concern(const Scope *scope, const Host *host, void *events, size_t size);
