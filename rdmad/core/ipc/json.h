/* SPDX-License-Identifier: MIT */
#pragma once

/* One writer stands behind JSON and D-Bus, so the two have the same keys.
 *
 *      object → a{sv}      string → s      integer → x      boolean → b      null → the key is left out
 *      list → as, or aa{sv} for a list of objects */

#include <systemd/sd-bus.h>

#include "model/json.h"

/* Appends an object or a list. */
int bus_append_json(sd_bus_message *message, const json_t *json);
int bus_append_objects(sd_bus_message *message, const json_t *array);

/* Reads the next complete value. Integers of any width are taken. */
int bus_read_json(sd_bus_message *message, json_t **ret);
