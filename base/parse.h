/* Numbers, times and lists as people type them and as sysfs writes them. Each function takes the
 * whole of its text, and returns false or an error if any of it is something else. */
#pragma once

#include "base/vec.h"

/* Decimal, or hexadecimal after 0x. */
bool parse_u64(const char *text, uint64_t *value);

/* The first `length` bytes as nanoseconds: "500ms", "1.5s", "2m", or a number of `bare_unit`s. */
bool parse_time(const char *text, size_t length, uint64_t bare_unit, uint64_t *time);

struct number_range {
    uint32_t first, last;
};

typedef VEC(struct number_range) number_ranges;

/* Appends the ranges of "1,4-7", in which no number is above `highest`. Items may also be parted by
 * spaces or line breaks, as pidof and pgrep print them. `what` completes "is not a list of". */
MUST_CHECK struct error *parse_ranges(const char *text, uint32_t highest, const char *what,
                                      number_ranges *ranges);
