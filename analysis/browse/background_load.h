/* A recording under a weighting. That needs all samples in order, and adds to the profile, so the
 * recording is loaded again, by the report's own load(). A thread does it, and can begin while the
 * user still reads the screen before. */
#pragma once

#include "analysis/load.h"

#include <pthread.h>

/* Loads the same recording again, on any thread. */
struct reloader {
    struct error *(*load)(void *context, const struct load_options *options, struct loaded *loaded);
    void *context;
};

/* Zeroed, it has not been started. It must not move after that. */
struct background_load {
    struct reloader reloader;
    struct load_options options;
    struct loaded loaded; /* the thread's, until background_load_finish() has returned */
    struct error *error;
    pthread_t thread;
    bool is_loading;
};

static inline bool background_load_is_started(const struct background_load *job)
{
    return job->reloader.load;
}

MUST_CHECK struct error *background_load_start(struct background_load *job,
                                               struct reloader reloader,
                                               const struct load_options *options);
/* Waits for the load. After an error, only deinit is left. */
MUST_CHECK struct error *background_load_finish(struct background_load *job);
/* Waits too, and leaves it zeroed. */
void background_load_deinit(struct background_load *job);
