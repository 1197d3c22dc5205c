/* Appends a growing profile to a file. Each flush writes what is new since the last, definitions
 * before their uses, so that the file is readable wherever it ends. */
#pragma once

#include "profile/sink.h"

struct writer;

/* The profile has one source, and outlives the writer. `fd` stays the caller's. */
MUST_CHECK struct error *writer_create(struct profile *profile, int fd, const char *path,
                                       struct writer **writer);
void writer_destroy(struct writer *writer);

/* Threads, tasks, counts and samples come this way, and not from the profile. A thread's name and
 * end are written only by `update_thread`, and a sample's time is cut to the microsecond. */
struct profile_sink writer_sink(struct writer *writer);
MUST_CHECK struct error *writer_flush(struct writer *writer);
/* Flushes, and empties the profile, which must have no waker. A stack, location or name that comes
 * again is written again, and a reader makes one of the two. */
MUST_CHECK struct error *writer_forget(struct writer *writer);
/* Flushes, and marks the file finished. */
MUST_CHECK struct error *writer_finish(struct writer *writer);
uint64_t writer_size(const struct writer *writer);
/* No call waits for the reader of a pipe. This much is left for writer_send() or the next flush. */
size_t writer_backlog(const struct writer *writer);
MUST_CHECK struct error *writer_send(struct writer *writer);
