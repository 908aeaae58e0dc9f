/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/macro.h"

/* Why something failed, in words for the user. A function that takes one fills it in and does not log. */
typedef struct Error {
        char message[1024];
} Error;

/* `error` may be NULL. %m stands for `code`. The old message may be one of the arguments. */
void error_format(Error *error, int code, const char *format, ...) _printf_(3, 4);

/* As error_format(), and yields `code`, a negative errno. */
#define error_set(error, code, ...)                        \
        ({                                                 \
                int _code = (code);                        \
                error_format((error), _code, __VA_ARGS__); \
                _code;                                     \
        })
