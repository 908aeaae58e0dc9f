/* SPDX-License-Identifier: MIT */

#include "base/utf8.h"

/* The first character that needs 1, 2, 3 and 4 bytes. */
static const char32_t first_of_length[] = { 0, 0x80, 0x800, 0x10000 };

size_t utf8_decode(const char *s, char32_t *ret) {
        uint8_t lead = (uint8_t) s[0];

        if (lead < 0x80) {
                *ret = lead;
                return 1;
        }
        if (lead < 0xc0 || lead >= 0xf8)
                return 0;

        size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        char32_t c = lead & (0x7fU >> length);

        for (size_t i = 1; i < length; i++) {
                if (((uint8_t) s[i] & 0xc0) != 0x80)
                        return 0;
                c = c << 6 | ((uint8_t) s[i] & 0x3f);
        }
        if (c < first_of_length[length - 1] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
                return 0;

        *ret = c;
        return length;
}

size_t utf8_printable_length(const char *s) {
        char32_t c = 0;
        size_t length = utf8_decode(s, &c);

        return c < ' ' || (c >= 0x7f && c < 0xa0) ? 0 : length;
}

bool utf8_is_printable(const char *s) {
        for (size_t length; *s; s += length) {
                length = utf8_printable_length(s);
                if (length == 0)
                        return false;
        }
        return true;
}

const char *utf8_name_lookalike(const char *s) {
        static const struct {
                char32_t first, last;
                const char *name;
        } lookalikes[] = {
                { 0x00a0, 0x00a0, "a no-break space" },   { 0x2000, 0x200a, "a typographic space" },
                { 0x200b, 0x200d, "a zero-width space" }, { 0x2010, 0x2015, "a typographic dash" },
                { 0x2018, 0x201f, "a curly quote" },      { 0x202f, 0x202f, "a no-break space" },
                { 0x2212, 0x2212, "a typographic dash" }, { 0x3000, 0x3000, "a typographic space" },
                { 0xfeff, 0xfeff, "a byte-order mark" },
        };
        char32_t c = 0;

        (void) utf8_decode(s, &c);
        FOREACH(lookalike, lookalikes, ELEMENTSOF(lookalikes))
                if (c >= lookalike->first && c <= lookalike->last)
                        return lookalike->name;
        return NULL;
}
