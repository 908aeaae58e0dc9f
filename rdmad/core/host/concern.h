/* SPDX-License-Identifier: MIT */
#pragma once

/* Tells rtnetlink events that could change the Host from those about other links and routes. */

#include "model/scope.h"

/* `events` is one datagram. */
bool events_concern(const Scope *scope, const Host *host, void *events, size_t size);
