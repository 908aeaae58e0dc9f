/* SPDX-License-Identifier: MIT */
#pragma once

/* The unprivileged services that run beside the daemon when the file calls for them. */

#include <systemd/sd-bus.h>

#include "model/spec.h"

/* Asks systemd to start or stop each, and does not wait for the answer. */
void helper_units_sync(sd_bus *bus, const Spec *spec);
