#include "base/json.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static void put_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        if (!size)
            fprintf(out, "\\\\x%02x", (uint8_t)*text);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *text);
        else if (control || code == 0x2028 || code == 0x2029 ||
                 (code == '<' && (text[1] == '/' || text[1] == '!')))
            fprintf(out, "\\u%04x", code);
        else
            fwrite_unlocked(text, 1, size, out);
        text += MAX(size, 1);
    }
    putc_unlocked('"', out);
}

static void start_value(struct json *json, const char *key)
{
    if (json->after_value && json->depth)
        putc_unlocked(',', json->out);
    if (json->depth && json->depth <= json->line_depth)
        fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
    else if (json->after_value && json->line_depth)
        putc_unlocked(' ', json->out);
    if (key) {
        put_string(json->out, key);
        fputs_unlocked(json->line_depth ? ": " : ":", json->out);
    }
    json->after_value = true;
}

static void begin(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->after_value = false;
}

static void end(struct json *json, char bracket)
{
    if (json->depth-- <= json->line_depth && json->after_value)
        fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
    putc_unlocked(bracket, json->out);
    json->after_value = json->depth > 0;
    if (!json->depth)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
    begin(json, key, '{');
}

void json_end_object(struct json *json)
{
    end(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin(json, key, '[');
}

void json_end_array(struct json *json)
{
    end(json, ']');
}

void json_string(struct json *json, const char *key, const char *value)
{
    start_value(json, key);
    put_string(json->out, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_int(struct json *json, const char *key, int64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_number(struct json *json, const char *key, double value)
{
    if (!(fabs(value) < 1e15)) {
        if (isfinite(value) && value > 0 && value < 0x1p64)
            json_uint(json, key, (uint64_t)value);
        else
            json_null(json, key);
        return;
    }
    /* Integers only: printf's decimal point follows the locale of a program that links libprof. */
    uint64_t scaled = (uint64_t)(fabs(value) * 1e4 + 0.5), fraction = scaled % 10000;
    int digits = 4;
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    start_value(json, key);
    fprintf(json->out, "%s%" PRIu64 ".%0*" PRIu64, value < 0 && scaled ? "-" : "", scaled / 10000,
            digits, fraction);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    fputs_unlocked(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
    start_value(json, key);
    fputs_unlocked("null", json->out);
}
