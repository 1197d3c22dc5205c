#include "analysis/browse/background_load.h"

#include <signal.h>

static void *run_load(void *context)
{
    struct background_load *job = context;
    job->error = job->reloader.load(job->reloader.context, &job->options, &job->loaded);
    return NULL;
}

struct error *background_load_start(struct background_load *job, struct reloader reloader,
                                    const struct load_options *options)
{
    *job = (struct background_load){.reloader = reloader, .options = *options};
    /* The terminal's signals must interrupt the thread that waits for keys. */
    sigset_t others, given;
    sigfillset(&others);
    sigdelset(&others, SIGBUS); /* symbols/ recovers from it */
    pthread_sigmask(SIG_BLOCK, &others, &given);
    int errnum = pthread_create(&job->thread, NULL, run_load, job);
    pthread_sigmask(SIG_SETMASK, &given, NULL);
    job->is_loading = !errnum;
    if (!errnum)
        return NULL;
    *job = (struct background_load){0};
    return error_errno(errnum, "cannot start a thread to weigh the samples");
}

struct error *background_load_finish(struct background_load *job)
{
    if (job->is_loading)
        pthread_join(job->thread, NULL);
    job->is_loading = false;
    return TAKE(job->error);
}

void background_load_deinit(struct background_load *job)
{
    error_destroy(background_load_finish(job));
    loaded_deinit(&job->loaded);
    *job = (struct background_load){0};
}
