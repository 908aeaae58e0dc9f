/* SPDX-License-Identifier: MIT */
#pragma once

/* The gateway's JSON. */

#include "model/json.h"

/* NULL if it is not JSON. Members called "value" may hold any bytes, and are for base64_decode(). */
json_t *reply_parse(const char *body, size_t size);

/* 64-bit numbers travel as strings, and zero is left out. What is no such number is 0 too. */
uint64_t reply_number(const json_t *object, const char *key);
json_t *request_number(uint64_t number);
