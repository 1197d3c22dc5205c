/* Output that never waits long. A file takes everything at once. What the reader of a pipe or a
 * socket does not take in a moment is kept for the next call. */
#pragma once

#include "base/buffer.h"

struct nonblocking_writer {
    int fd; /* stays the caller's */
    bool has_reader;
    struct buffer bytes; /* the caller appends here */
    size_t sent;         /* of those */
    uint64_t total;      /* sent so far */
};

struct nonblocking_writer nonblocking_writer_to(int fd);
void nonblocking_writer_deinit(struct nonblocking_writer *writer);
/* Fails if a reader has fallen 256 MiB behind. `name` is for messages. */
MUST_CHECK struct error *nonblocking_writer_send(struct nonblocking_writer *writer,
                                                 const char *name);

static inline size_t nonblocking_writer_backlog(const struct nonblocking_writer *writer)
{
    return writer->bytes.len - writer->sent;
}
