/* SPDX-License-Identifier: MIT */

#include "etcd/base64.h"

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

/* For each byte, 1 + its place in the alphabet, or 0. */
static const uint8_t *digit_values(void) {
        static uint8_t values[UINT8_MAX + 1];

        if (values['A'] == 0)
                for (size_t i = 0; alphabet[i]; i++)
                        values[(uint8_t) alphabet[i]] = (uint8_t) (i + 1);
        return values;
}

char *base64_decode(const char *encoded, size_t length) {
        const uint8_t *values = digit_values();
        uint32_t bits = 0, n_bits = 0;
        size_t size = 0;

        if (!encoded || length % 4 != 0)
                return NULL;

        _cleanup_free_ char *text = xcalloc(length / 4 * 3 + 1, 1);
        for (int i = 0; i < 2 && length > 0 && encoded[length - 1] == '='; i++)
                length--;

        for (size_t i = 0; i < length; i++) {
                uint32_t value = values[(uint8_t) encoded[i]];

                if (value == 0)
                        return NULL;

                bits = bits << 6 | (value - 1);
                n_bits += 6;
                if (n_bits >= 8) {
                        n_bits -= 8;
                        text[size++] = (char) (bits >> n_bits);
                }
        }
        return strlen(text) == size ? TAKE_PTR(text) : NULL;
}
