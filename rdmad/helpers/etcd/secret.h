/* SPDX-License-Identifier: MIT */
#pragma once

/* The files that the configuration names: by an absolute path, or as a systemd credential. */

#include "base/alloc.h"
#include "base/error.h"

/* The path of a file that can be read. NULL stays NULL. */
int secret_locate(const char *name, Arena *arena, const char **ret, Error *error);

/* One line of UTF-8. No message quotes it, nor `name`, which may be the password by mistake. */
int secret_read_password(const char *name, char **ret, Error *error);

/* Wipes the secret before it frees it. */
void secret_free(char *secret);
DEFINE_CLEANUP(char *, secret_free)
