/* SPDX-License-Identifier: MIT */

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

void error_format(Error *error, int code, const char *format, ...) {
        Error next;
        va_list ap;

        if (!error)
                return;

        errno = -code;
        va_start(ap, format);
        vsnprintf(next.message, sizeof(next.message), format, ap);
        va_end(ap);
        *error = next;
}
