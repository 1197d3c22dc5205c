/* Profiles made up from text, for testing without a kernel. */
#pragma once

#include "ingest/pipeline.h"

/* One finished source, one sampled event "cycles", one object "app", and no threads. */
void made_up_init(struct profile *profile);
uint32_t made_up_task(struct profile *profile, uint32_t tid, const char *name);
/* Hands the threads, tasks and counts that the profile has gained to a new file's sink, under which
 * they keep their ids. `sent` starts zeroed. */
struct made_up_sent {
    size_t threads, tasks, counts;
};
void made_up_send(const struct profile *profile, const struct profile_sink *sink,
                  struct made_up_sent *sent);

/* `frames` is "main;a;b", root first. Each name gets one location. */
uint32_t made_up_stack(struct profile *profile, enum stack_end end, const char *frames);

/* A pipeline that writes to the first source of the sink's profile. */
struct pipeline *made_up_pipeline(struct memory_sink *memory, const struct host *host);
