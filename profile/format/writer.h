/* Appends a growing profile to a file. Each flush writes what is new since the last, definitions
 * before their uses, so that the file is readable wherever it ends. */
#pragma once

#include "profile/profile.h"

struct writer;

/* The profile has one source, and outlives the writer. `fd` stays the caller's. */
MUST_CHECK struct error *writer_create(const struct profile *profile, int fd, const char *path,
                                       struct writer **writer);
void writer_destroy(struct writer *writer);

/* Times are stored to the microsecond. */
struct sample_sink writer_sink(struct writer *writer);
MUST_CHECK struct error *writer_flush(struct writer *writer);
/* Adds the names of the locations, and marks the file finished. */
MUST_CHECK struct error *writer_finish(struct writer *writer);
uint64_t writer_size(const struct writer *writer);
/* No call waits for the reader of a pipe. This much is left for writer_send() or the next flush. */
size_t writer_backlog(const struct writer *writer);
MUST_CHECK struct error *writer_send(struct writer *writer);

/* Right after a flush, the profile may drop what the file holds already. This goes with emptying
 * its counts. */
void writer_forget_counts(struct writer *writer);
/* This goes with emptying its tasks and dropping threads. `new_ids` has each thread's new id, or
 * NO_ID; their order is kept. */
void writer_renumber(struct writer *writer, const id_vec *new_ids);
/* The profile has been moved. */
void writer_follow(struct writer *writer, const struct profile *profile);
