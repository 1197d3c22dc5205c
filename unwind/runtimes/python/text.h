/* CPython's str and bytes objects, as a snapshot has them. */
#pragma once

#include "unwind/runtimes/python/build.h"

/* The characters of a str, or the bytes of a bytes object. */
struct contents {
    uint64_t address, length;
    unsigned width; /* of each; 0 if the object is missing or makes no sense */
};

/* These need only the object's header. They cut a length that is beyond all reason. */
struct contents python_str_contents(const struct python_build *build, struct snapshot *snapshot,
                                    uint64_t object);
struct contents python_bytes_contents(const struct python_build *build, struct snapshot *snapshot,
                                      uint64_t object);

/* Both append nothing unless the snapshot has it all. The first appends UTF-8. */
void python_add_text(struct buffer *out, struct snapshot *snapshot, struct contents contents);
void python_add_bytes(struct buffer *out, struct snapshot *snapshot, struct contents contents);

/* 0 unless the part has it. */
static inline uint64_t part_word(const struct memory_bytes *part, uint64_t address)
{
    uint64_t word;
    return stack_bytes_word(part, address, &word) ? word : 0;
}
