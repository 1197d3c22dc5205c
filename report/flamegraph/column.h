/* A column of numbers as one JSON string, half the size of an array: each number is in groups of
 * five bits, lowest first, and each group a character that also says whether more follow.
 * unpackColumn() in web/data.js reads it. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

void column_add(struct buffer *column, uint64_t value);

/* Writes `value` for each `item` of a vector. The caller checks the scratch buffer at the end. */
#define PUT_COLUMN(json, key, scratch, item, vec, value)                                           \
    do {                                                                                           \
        (scratch)->len = 0;                                                                        \
        vec_for_each (item, vec)                                                                   \
            column_add(scratch, value);                                                            \
        json_string(json, key, buffer_text(scratch));                                              \
    } while (0)
