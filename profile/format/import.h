/* What the readers of other profilers' formats share. Those hold names where a recording has
 * addresses, and totals where it has samples. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* A total is split into its samples, so that it gets a margin. Past this many in one file, that
 * would cost time and memory out of all proportion to the file, and the event is EVENT_UNCOUNTED.
 */
enum { MOST_IMPORTED_SAMPLES = 4000000 };

/* Adds a source that is named after the input, and stores its id. */
MUST_CHECK struct error *import_source(struct profile *profile, const struct input *input,
                                       uint32_t *source);
/* Adds a sampled event, and for an uncounted one a warning. */
MUST_CHECK struct error *import_event(struct profile *profile, const char *name, struct event event,
                                      uint16_t *id);
/* An object that no file will be read for. NULL is the kernel. */
MUST_CHECK struct error *import_object(struct profile *profile, const char *path, uint32_t *id);
MUST_CHECK struct error *import_task(struct profile *profile, const struct thread *thread,
                                     uint32_t source, uint32_t *id);

/* A location with 1 to MAX_INLINE_DEPTH frames, innermost first. It gets a made-up address if its
 * own is 0, or already has other frames. */
MUST_CHECK struct error *import_location(struct profile *profile, uint32_t object, uint64_t address,
                                         const struct frame *frames, size_t count, uint32_t *id);
/* The locations come leaf first, and are at most MAX_STACK_DEPTH. */
MUST_CHECK struct error *import_stack(struct profile *profile, enum stack_end end,
                                      const id_vec *locations, uint32_t *id);
/* Shares the sample's weight out among `count` samples. */
MUST_CHECK struct error *import_samples(const struct sample_sink *sink, struct sample sample,
                                        uint64_t count);
