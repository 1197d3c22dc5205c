#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

char *text_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t size = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

static bool is_inert(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !control && !layout && code != 0xfffe && code != 0xffff;
}

void text_escape(struct buffer *out, const char *text, const char *also)
{
    const char *run = text;
    while (*text) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        if (size && is_inert(code) && !(size == 1 && *also && strchr(also, *text))) {
            text += size;
            continue;
        }
        buffer_add(out, run, (size_t)(text - run));
        buffer_printf(out, "\\x%02x", (uint8_t)*text);
        run = ++text;
    }
    buffer_add(out, run, (size_t)(text - run));
}

struct short_text text_count(uint64_t value)
{
    struct short_text result = {0};
    char digits[24], *out = result.text;
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, value);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct short_text text_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    struct short_text result;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
        value /= 1024;
    snprintf(result.text, sizeof(result.text), "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}

struct short_text text_duration(uint64_t time)
{
    struct short_text result;
    bool seconds = time >= NS_PER_S;
    snprintf(result.text, sizeof(result.text), "%.2f %s",
             (double)time / (double)(seconds ? NS_PER_S : NS_PER_MS), seconds ? "s" : "ms");
    return result;
}

enum { LONGEST_COMPARED = 128 };

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1], b_length = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
            size_t best = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t limit = MAX(2, strlen(nearest->wanted) / 2);
    size_t distance = edit_distance(nearest->wanted, name);
    if (strcasestr(name, nearest->wanted))
        distance = MIN(distance, limit);
    if (distance > limit)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(nearest->names); i++) {
        if (nearest->names[i] && strcmp(nearest->names[i], name) == 0)
            return;
        if (nearest->names[i] && nearest->distances[i] <= distance)
            continue;
        for (size_t j = ARRAY_SIZE(nearest->names) - 1; j > i; j--) {
            nearest->names[j] = nearest->names[j - 1];
            nearest->distances[j] = nearest->distances[j - 1];
        }
        nearest->names[i] = name;
        nearest->distances[i] = distance;
        return;
    }
}

bool nearest_list(const struct nearest *nearest, struct buffer *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(nearest->names) && nearest->names[i]; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", nearest->names[i]);
    return nearest->names[0] != NULL;
}
