/* SPDX-License-Identifier: MIT */

#include <iconv.h>

#include "config/encoding.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Room for the newline and the NUL that end a text. */
#define TAIL_SIZE 2U

typedef struct Text {
        char *data;
        size_t size;
} Text;

/* iconv() stops at half a surrogate pair or an odd byte, which then becomes U+FFFD. */
static Text text_from_utf16(const char *data, size_t size) {
        size_t room = (size / 2 + 1) * strlen(REPLACEMENT_CHARACTER);
        char *text = xcalloc(room + TAIL_SIZE, 1), *in = (char *) data, *out = text;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");

        while (iconv(converter, &in, &size, &out, &room) == (size_t) -1 && errno != EBADF) {
                out = stpcpy(out, REPLACEMENT_CHARACTER);
                in += MIN(size, 2);
                size -= MIN(size, 2);
        }
        (void) iconv_close(converter);
        return (Text){ text, (size_t) (out - text) };
}

static Text text_from_source(const Source *source) {
        const char *data = source->data;

        if (startswith(data, "\xff\xfe") || startswith(data, "\xfe\xff"))
                return text_from_utf16(data, source->size);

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
