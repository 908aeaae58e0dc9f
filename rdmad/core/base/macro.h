/* SPDX-License-Identifier: MIT */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define _cleanup_(f) __attribute__((cleanup(f)))
/* For a variable that is there only to be cleaned up, which clang takes for unused. */
#define _unused_ __attribute__((unused))
#define _printf_(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define _nonnull_result_ __attribute__((returns_nonnull))

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define SWAP(a, b)                      \
        do {                            \
                __typeof__(a) _t = (a); \
                (a) = (b);              \
                (b) = _t;               \
        } while (false)

/* Moves ownership out of a variable that has a cleanup handler. */
#define TAKE(variable, nothing)                       \
        ({                                            \
                __typeof__(variable) _v = (variable); \
                (variable) = (nothing);               \
                _v;                                   \
        })
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
#define TAKE_FD(fd) TAKE(fd, -EBADF)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators and types

/* Declares `item` as a pointer to each of the `n` elements in turn. */
#define FOREACH(item, array, n)                                                            \
        for (__typeof__(*(array)) *item = (array), *item##_end = item ? item + (n) : NULL; \
             item != item##_end; item++)

#define FOREACH_REVERSE(item, array, n)                                             \
        for (__typeof__(*(array)) *item##_first = (array),                          \
                                  *item = item##_first ? item##_first + (n) : NULL; \
             item != item##_first && (item--, true);)

/* A pointer to the first of the `n` elements for which the condition on `item` holds, or NULL. */
#define FIND(item, array, n, condition)                    \
        ({                                                 \
                __typeof__(*(array)) *item##_found = NULL; \
                FOREACH(item, array, n)                    \
                        if (condition) {                   \
                                item##_found = item;       \
                                break;                     \
                        }                                  \
                item##_found;                              \
        })

/* The sum of `value` over the `n` elements, in that type. */
#define SUM(type, item, array, n, value)       \
        ({                                     \
                type item##_sum = 0;           \
                FOREACH(item, array, n)        \
                        item##_sum += (value); \
                item##_sum;                    \
        })

/* Defines destructorp(), for use with _cleanup_(). */
#define DEFINE_CLEANUP(type, destructor)            \
        static inline void destructor##p(type *p) { \
                if (*p)                             \
                        (void) destructor(*p);      \
        }

// NOLINTEND(bugprone-macro-parentheses)

/* The errno of a call that has just failed, as a result that is certain to be negative. */
static inline int negative_errno(void) {
        int r = -errno;

        return r < 0 ? r : -EIO;
}
