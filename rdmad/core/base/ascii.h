/* SPDX-License-Identifier: MIT */
#pragma once

/* Character classes and letter case that no locale can change. */

#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERICS LETTERS DIGITS

static inline char ascii_lower(char c) {
        return (char) (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline char ascii_upper(char c) {
        return (char) (c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

static inline bool ascii_is_digit(char c) {
        return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c) {
        return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool ascii_is_alphanumeric(char c) {
        return ascii_is_letter(c) || ascii_is_digit(c);
}

static inline bool ascii_is_control(char c) {
        return (unsigned char) c < ' ' || c == 0x7f;
}

/* Whether `s` is not empty and has only characters from `set`. */
static inline bool consists_of(const char *s, const char *set) {
        return s[0] != '\0' && s[strspn(s, set)] == '\0';
}

static inline bool ascii_equal_in_any_case(const char *a, const char *b) {
        for (; ascii_lower(*a) == ascii_lower(*b); a++, b++)
                if (*a == '\0')
                        return true;
        return false;
}

static inline uint64_t hash_in_any_case(uint64_t hash, const char *s) {
        for (; *s; s++)
                hash = hash_bytes(hash, &(char){ ascii_lower(*s) }, 1);
        return hash;
}
