/* What tells one build of a program or library from another. */
#pragma once

#include "base/util.h"

/* The linker's NT_GNU_BUILD_ID note. Its size is 0 if there is none. */
struct build_id {
    uint8_t size, bytes[32];
};

struct file_identity {
    struct build_id build_id;
    uint64_t size, modified; /* compared only if there is no build id */
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
