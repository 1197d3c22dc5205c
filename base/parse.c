#include "base/parse.h"

#include <ctype.h>
#include <errno.h>

bool parse_u64(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return !errno && !*end;
}

/* A long double holds a time since the epoch to the nanosecond. */
bool parse_time(const char *text, size_t length, uint64_t bare_unit, uint64_t *time)
{
    const struct {
        const char *name;
        uint64_t size;
    } units[] = {{"", bare_unit}, {"us", NS_PER_US},    {"ms", NS_PER_MS},
                 {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    char *end;
    long double number = strtold(text, &end);
    size_t digits = (size_t)(end - text);
    if (!digits || digits != strspn(text, "0123456789."))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        long double scaled = number * (long double)units[i].size + 0.5L;
        if (strlen(units[i].name) == length - digits && starts_with(end, units[i].name) &&
            scaled < 0x1p62L) {
            *time = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

struct error *parse_ranges(const char *text, uint32_t highest, const char *what,
                           number_ranges *ranges)
{
    AUTO_FREE char *copy = strndup(text, strlen(text) - ends_with(text, "\n"));
    TRY_ALLOC(copy);
    for (char *rest = copy, *end; (end = strsep(&rest, ", \n"));) {
        const char *start = strsep(&end, "-");
        uint64_t first, last;
        if (!parse_u64(start, &first) || !parse_u64(end ? end : start, &last) || first > last ||
            last > highest)
            return error_new(ERROR_USAGE, "'%s' is not a list of %s", text, what);
        TRY(vec_push(ranges, (struct number_range){(uint32_t)first, (uint32_t)last}));
    }
    return NULL;
}
