/* SPDX-License-Identifier: MIT */

#include "helpers/etcd/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

json_t *base64_encode(const char *text) {
        size_t size = strlen(text);
        _cleanup_free_ char *encoded = xcalloc(size / 3 + 2, 4);
        char *out = encoded;

        for (size_t i = 0; i < size; i += 3) {
                size_t n = MIN(size - i, 3U);
                uint32_t bits = 0;

                for (size_t j = 0; j < n; j++)
                        bits |= (uint32_t) (uint8_t) text[i + j] << (16 - 8 * j);
                for (size_t j = 0; j < 4; j++)
                        *out++ = (char) (j <= n ? alphabet[bits >> (18 - 6 * j) & 63] : '=');
        }
        return json_text(encoded);
}

#define NOT_A_DIGIT 0x80

static const uint8_t *digit_values(void) {
        static uint8_t values[UINT8_MAX + 1];

        if (values[0] == 0) {
                memset(values, NOT_A_DIGIT, sizeof(values));
                for (size_t i = 0; alphabet[i]; i++)
                        values[(uint8_t) alphabet[i]] = (uint8_t) i;
        }
        return values;
}

/* Four digits to three bytes. */
static inline bool decode_group(const uint8_t *values, const uint8_t *in, char *out) {
        uint32_t a = values[in[0]], b = values[in[1]], c = values[in[2]], d = values[in[3]];
        uint32_t bits = a << 18 | b << 12 | c << 6 | d;

        out[0] = (char) (bits >> 16);
        out[1] = (char) (bits >> 8);
        out[2] = (char) bits;
        return ((a | b | c | d) & NOT_A_DIGIT) == 0;
}

char *base64_decode(const char *encoded, size_t length) {
        const uint8_t *values = digit_values();
        size_t groups = length / 4, size = groups * 3;
        uint8_t last[4];

        if (!encoded || length == 0 || length % 4 != 0)
                return NULL;

        memcpy(last, encoded + length - 4, sizeof(last));
        for (size_t i = 3; i >= 2 && last[i] == '='; i--) {
                last[i] = (uint8_t) alphabet[0];
                size--;
        }

        _cleanup_free_ char *text = xreallocarray(NULL, groups + 1, 3);
        for (size_t i = 0; i < groups; i++)
                if (!decode_group(values, i + 1 < groups ? (const uint8_t *) encoded + 4 * i : last,
                                  text + 3 * i))
                        return NULL;

        text[size] = '\0';
        return strlen(text) == size ? TAKE_PTR(text) : NULL;
}
