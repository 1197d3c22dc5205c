#include "analysis/browse/weighed.h"

#include <signal.h>

static void *run_load(void *context)
{
    struct weighed *weighed = context;
    weighed->error =
        weighed->reloader.load(weighed->reloader.context, &weighed->options, &weighed->loaded);
    return NULL;
}

struct error *weighed_start(struct weighed *weighed, struct reloader reloader,
                            const struct load_options *options)
{
    *weighed = (struct weighed){.reloader = reloader, .options = *options};
    /* The terminal's signals must interrupt the thread that waits for keys. */
    sigset_t others, given;
    sigfillset(&others);
    sigdelset(&others, SIGBUS); /* symbols/ recovers from it */
    pthread_sigmask(SIG_BLOCK, &others, &given);
    int errnum = pthread_create(&weighed->thread, NULL, run_load, weighed);
    pthread_sigmask(SIG_SETMASK, &given, NULL);
    weighed->is_loading = !errnum;
    if (!errnum)
        return NULL;
    *weighed = (struct weighed){0};
    return error_errno(errnum, "cannot start a thread to weigh the samples");
}

struct error *weighed_finish(struct weighed *weighed)
{
    if (weighed->is_loading)
        pthread_join(weighed->thread, NULL);
    weighed->is_loading = false;
    return TAKE(weighed->error);
}

void weighed_deinit(struct weighed *weighed)
{
    error_destroy(weighed_finish(weighed));
    loaded_deinit(&weighed->loaded);
    *weighed = (struct weighed){0};
}
