/* A streaming JSON writer. Each call takes the key under which its value goes, or NULL inside an
 * array and at the top. Any bytes become a valid string that is also safe inside <script>.
 * The caller checks the stream for errors. */
#pragma once

#include "base/util.h"

struct json {
    FILE *out;
    unsigned line_depth; /* values nested at most this deep start a line of their own */
    unsigned depth;
    bool after_value;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);
void json_string(struct json *json, const char *key, const char *value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* With four decimals at most; null unless finite. */
void json_number(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
