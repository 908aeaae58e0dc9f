/* SPDX-License-Identifier: MIT */
#pragma once

/* Inputs for what reads files. No target reads a file that its input names, or one of the daemon's. */

#include "config/config.h"

/* From now on, file_read() gives this for any path. It is not copied. */
void fuzz_serve(const void *data, size_t size);

/* For what opens its file by itself. Each call replaces the contents. */
int fuzz_file(const void *data, size_t size);
const char *fuzz_file_path(const void *data, size_t size);

/* The Spec of `node`, from a text that is valid. */
Spec *fuzz_load_spec(const char *text, const char *node) _nonnull_result_;
