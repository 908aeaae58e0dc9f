/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* "ENOMEM", or NULL. glibc has strerrorname_np() only from 2.32. */
const char *errno_name(int64_t code);
