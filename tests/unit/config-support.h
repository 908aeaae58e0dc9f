/* SPDX-License-Identifier: MIT */
#pragma once

/* For tests that load configurations. In their texts ' stands for ", which spares the backslashes, and `
 * stands for '. Expected messages are written in the same way. */

#include "config/config.h"
#include "unit.h"

/* Line 1 of the file, so that a test's own text is on line 1 too. */
#define V1 "version = 1; "

#define _cleanup_spec_ _cleanup_(spec_freep)

/* Loads `text` as t.conf on the node "n1", or on the one named, and fails the test on an error. */
Spec *sample_load(const char *text) _nonnull_result_;
Spec *sample_load_as(const char *text, const char *node) _nonnull_result_;
Spec *sample_load_file(const char *path, const char *node) _nonnull_result_;

void assert_accepted(const char *text);
void assert_refused(const char *text, const char *message);
void assert_file_refused(const char *path, const char *message);

typedef struct Refusal {
        const char *text;
        const char *message; /* a part of it */
} Refusal;

/* Each text is put between `before` and `after`. */
void assert_refusals(const char *before, const char *after, const Refusal *refusals, size_t n);
#define ASSERT_REFUSALS(before, after, ...)                           \
        assert_refusals(before, after, (const Refusal[]) __VA_ARGS__, \
                        ELEMENTSOF(((const Refusal[]) __VA_ARGS__)))

/* `before`, then `n` times `item` with its number for each '#', then `after`. The caller frees it. */
char *sample_repeat(const char *before, const char *item, const char *separator, size_t n,
                    const char *after) _nonnull_result_;

/* With `limit` items the text is accepted, and with one more it is refused. */
void assert_limit(const char *before, const char *item, const char *separator, size_t limit,
                  const char *after, const char *message);

/* The roster's nodes as "ID:NAME[@HOST] ADDRESS...", joined by ", ". */
void assert_nodes(const Spec *spec, const char *expected);

/* A cmocka set-up and tear-down that run a test in a new, empty working directory. */
int sample_directory_enter(void **state);
int sample_directory_leave(void **state);
#define TEST_IN_DIRECTORY(name) \
        cmocka_unit_test_setup_teardown(name, sample_directory_enter, sample_directory_leave)

void sample_write(const char *path, const char *text);
void sample_write_bytes(const char *path, const void *data, size_t size);
