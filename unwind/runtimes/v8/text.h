/* V8's strings. One has Latin-1 or UTF-16 characters in itself or outside the heap, or else is made
 * of other strings: two joined, a slice of one, or a stand-in for one. */
#pragma once

#include "unwind/runtimes/v8/heap.h"

static inline bool v8_is_string(const struct v8_object *object)
{
    return object->type >= 0 && object->type < 128;
}

/* Each stores whether the value was a string that could be read. */

/* Appends it as UTF-8, up to a length far beyond that of any name or path. */
MUST_CHECK struct error *v8_read_text(struct v8_heap *heap, uint64_t value, struct buffer *text,
                                      bool *read);

struct v8_line_start {
    uint32_t position;
};

typedef VEC(struct v8_line_start) v8_line_starts;

/* Appends where each line but the first starts. */
MUST_CHECK struct error *v8_read_line_starts(struct v8_heap *heap, uint64_t value,
                                             v8_line_starts *starts, bool *read);
