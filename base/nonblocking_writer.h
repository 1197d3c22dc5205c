/* Output that never waits long. A file takes everything at once. What the reader of a pipe or a
 * socket does not take in a moment is kept for the next call. */
#pragma once

#include "base/buffer.h"

struct outlet {
    int fd; /* stays the caller's */
    bool has_reader;
    struct buffer bytes; /* the caller appends here */
    size_t sent;         /* of those */
    uint64_t total;      /* sent so far */
};

struct outlet outlet_to(int fd);
void outlet_deinit(struct outlet *outlet);
/* Fails if a reader has fallen 256 MiB behind. `name` is for messages. */
MUST_CHECK struct error *outlet_send(struct outlet *outlet, const char *name);

static inline size_t outlet_backlog(const struct outlet *outlet)
{
    return outlet->bytes.len - outlet->sent;
}
