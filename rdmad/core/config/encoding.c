/* SPDX-License-Identifier: MIT */

#include "config/encoding.h"
#include "base/utf8.h"

#define REPLACEMENT_CHARACTER 0xfffdU

/* Room for the newline and the NUL that end a text. */
#define TAIL_SIZE 2U

typedef struct Text {
        char *data;
        size_t size;
} Text;

static char32_t utf16_unit(const char *p, bool big_endian) {
        return (char32_t) (uint8_t) p[!big_endian] << 8 | (uint8_t) p[big_endian];
}

static Text text_from_utf16(const char *data, size_t size, bool big_endian) {
        char *text = xcalloc(size / 2 * 3 + 3 + TAIL_SIZE, 1), *out = text;

        for (size_t i = 0; i + 1 < size; i += 2) {
                char32_t c = utf16_unit(data + i, big_endian);
                char32_t next = i + 3 < size ? utf16_unit(data + i + 2, big_endian) : 0;

                if ((c & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
                        c = 0x10000 + ((c & 0x3ff) << 10 | (next & 0x3ff));
                        i += 2;
                } else if ((c & 0xf800) == 0xd800)
                        c = REPLACEMENT_CHARACTER;

                out = utf8_encode(out, c);
        }
        if (size % 2 != 0)
                out = utf8_encode(out, REPLACEMENT_CHARACTER);

        return (Text){ text, (size_t) (out - text) };
}

static Text text_from_source(const Source *source) {
        const char *data = source->data;

        if (startswith(data, "\xff\xfe") || startswith(data, "\xfe\xff"))
                return text_from_utf16(data + 2, source->size - 2, data[0] == '\xfe');

        const char *start = startswith(data, "\xef\xbb\xbf") ?: data;
        size_t size = source->size - (size_t) (start - data);

        return (Text){ memcpy(xcalloc(size + TAIL_SIZE, 1), start, size), size };
}

char *source_decode(Reader *reader, const Source *source) {
        Text text = text_from_source(source);
        Location at = { source->path, 1 };
        char *out = text.data;

        for (const char *in = text.data; in < text.data + text.size; in++) {
                if (*in == '\0') {
                        reader_fail_at(
                                reader, at,
                                "a NUL byte: the file is binary, or UTF-16 or UTF-32; save it as UTF-8 text");
                        free(text.data);
                        return NULL;
                }
                if (in[0] == '\r' && in[1] == '\n')
                        continue;

                *out = (char) (*in == '\r' ? '\n' : *in);
                at.line += *out++ == '\n';
        }

        if (out == text.data || out[-1] != '\n')
                *out++ = '\n';
        *out = '\0';
        return text.data;
}
