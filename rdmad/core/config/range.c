/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/ascii.h"
#include "config/range.h"

/* Nine digits fit into 32 bits. */
#define NUMBER_DIGITS_MAX 9U

#define ITEM_RULE "brackets hold decimal numbers of up to 9 digits, as in [1-8], [01-16] or [1-3,7]"

/* Returns the number of digits, or 0 if there is no number. */
static uint32_t take_number(const char **p, uint32_t *ret) {
        uint32_t n = 0;

        *p += strspn(*p, " ");
        for (*ret = 0; ascii_is_digit(**p); (*p)++) {
                if (++n > NUMBER_DIGITS_MAX)
                        return 0;
                *ret = *ret * 10 + (uint32_t) (**p - '0');
        }
        *p += strspn(*p, " ");
        return n;
}

static uint32_t count_digits(uint32_t number) {
        uint32_t n = 1;

        for (; number >= 10; number /= 10)
                n++;
        return n;
}

/* Goes to the item, "7" or "1-3", that follows the '[' or ',' at `p`. Returns what is wrong, or NULL. */
static const char *bracket_enter_item(Bracket *b, const char *p) {
        p++;
        uint32_t last_width = b->width = take_number(&p, &b->value);

        b->last = b->value;
        if (*p == '-') {
                p++;
                last_width = take_number(&p, &b->last);
        }
        b->next = p;

        if (b->width == 0 || last_width == 0 || (*p != ',' && *p != ']'))
                return ITEM_RULE;
        if (b->last < b->value)
                return "it runs backwards; put the lower number first";
        if (last_width != MAX(b->width, count_digits(b->last)))
                return "its two ends are padded with zeros to different widths";
        return NULL;
}

/* Checks and counts the items, and leaves the bracket at the first. */
static const char *bracket_parse(Bracket *b, const char *open, uint64_t *ret_count, size_t *ret_width) {
        *ret_count = 0;
        *ret_width = 0;

        for (b->next = b->open = open; *b->next != ']';) {
                const char *problem = bracket_enter_item(b, b->next);

                if (problem)
                        return problem;
                *ret_count += b->last - b->value + 1;
                *ret_width = MAX(*ret_width, MAX(b->width, count_digits(b->last)));
        }

        b->close = b->next;
        return bracket_enter_item(b, open);
}

static const char *range_parse(Range *range, const char *pattern) {
        size_t length = 0;

        *range = (Range){ .pattern = pattern, .count = 1 };

        for (const char *p = pattern; *p; p++) {
                size_t width = 1;
                uint64_t count;

                if (*p == '[') {
                        if (range->n_brackets == RANGE_BRACKETS_MAX)
                                return "it has more than 4 brackets";

                        Bracket *bracket = &range->brackets[range->n_brackets++];
                        const char *problem = bracket_parse(bracket, p, &count, &width);
                        if (problem)
                                return problem;

                        if (__builtin_mul_overflow(range->count, count, &range->count))
                                range->count = UINT64_MAX;
                        p = bracket->close;
                }
                length += width;
        }
        return length > RANGE_TEXT_MAX ? "it is longer than 253 characters" : NULL;
}

bool read_range(Reader *reader, const Value *value, Range *ret) {
        const char *pattern = read_string(reader, value);

        if (!pattern)
                return false;

        const char *problem = range_parse(ret, pattern);
        return !problem || reader_fail(reader, value, "cannot read \"%s\": %s", EXCERPT(pattern), problem);
}

/* Returns false when the bracket has wrapped around to its first item. */
static bool bracket_advance(Bracket *b) {
        if (b->value < b->last) {
                b->value++;
                return true;
        }

        bool more = b->next != b->close;
        (void) bracket_enter_item(b, more ? b->next : b->open);
        return more;
}

static char *bracket_write(const Bracket *b, char *out) {
        uint32_t width = MAX(b->width, count_digits(b->value));

        for (uint32_t i = width, rest = b->value; i > 0; i--, rest /= 10)
                out[i - 1] = (char) ('0' + rest % 10);
        return out + width;
}

void range_next(Range *range, RangeText *ret) {
        const char *p = range->pattern;
        char *out = ret->text;

        FOREACH(bracket, range->brackets, range->n_brackets) {
                out = bracket_write(bracket, mempcpy(out, p, (size_t) (bracket->open - p)));
                p = bracket->close + 1;
        }
        memcpy(out, p, strlen(p) + 1);

        FOREACH_REVERSE(bracket, range->brackets, range->n_brackets)
                if (bracket_advance(bracket))
                        break;
}

static bool fail_not_an_address(Reader *reader, const Value *value, const char *text) {
        Nearest nearest = { .typed = text };

        nearest_offer_words(&nearest, WORDS("auto", "none"));
        if (nearest.word)
                return reader_fail_unknown(reader, value->at, "address", nearest, NULL);

        return reader_fail(reader, value, "\"%s\" is not an address%s", EXCERPT(text),
                           strchr(text, '/') ? "; leave out the length, which comes from the network" : "");
}

static bool read_stepped(Reader *reader, const char *plus, AddressRange *range) {
        const char *s = range->value->string;
        ShortText start = excerpt(s, (size_t) (plus - s));

        if (address_parse(strstrip(start.text), &range->next) < 0)
                return fail_not_an_address(reader, range->value, start.text);
        if (parse_unsigned(plus + 1 + strspn(plus + 1, " "), INT64_MAX, &range->step) < 0 ||
            range->step == 0)
                return reader_fail(reader, range->value, "the step in \"%s\" must be a number from 1 up",
                                   EXCERPT(s));
        return true;
}

bool read_address_range(Reader *reader, const Value *value, uint64_t count, AddressRange *ret) {
        const char *s = read_string(reader, value);

        if (!s)
                return false;

        *ret = (AddressRange){ .value = value };
        ret->addressing = strcaseeq(s, "auto")   ? ADDRESSING_AUTO
                          : strcaseeq(s, "none") ? ADDRESSING_NONE
                                                 : ADDRESSING_STATIC;
        if (ret->addressing != ADDRESSING_STATIC)
                return true;

        const char *plus = strchr(s, '+');
        if (plus)
                return read_stepped(reader, plus, ret);
        if (!read_range(reader, value, &ret->range))
                return false;
        if (ret->range.n_brackets == 0 && count > 1 && address_parse(s, &(Address){}) < 0)
                return fail_not_an_address(reader, value, s);
        if (ret->range.count != count)
                return reader_fail(reader, value,
                                   "\"%s\" gives %" PRIu64 " address%s for %" PRIu64
                                   " node%s; each needs its own, from a range or START+STEP",
                                   EXCERPT(s), ret->range.count, ret->range.count == 1 ? "" : "es", count,
                                   plural(count));
        return true;
}

/* An IPv4 address that runs over leaves the mapped range, and so its subnet. */
static void address_add(Address *address, uint64_t amount) {
        FOREACH_REVERSE(byte, address->bytes, sizeof(address->bytes)) {
                amount += *byte;
                *byte = (uint8_t) amount;
                amount >>= 8;
        }
}

bool address_range_next(Reader *reader, AddressRange *range, Address *ret) {
        RangeText text;

        if (range->addressing != ADDRESSING_STATIC || range->step > 0) {
                *ret = range->next;
                address_add(&range->next, range->step);
                return true;
        }

        range_next(&range->range, &text);
        return address_parse(text.text, ret) >= 0 || fail_not_an_address(reader, range->value, text.text);
}
