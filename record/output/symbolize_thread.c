#include "record/output/symbolize_thread.h"

#include "symbols/open_objects.h"

#include <pthread.h>

struct symbolize_thread {
    struct rotated_files *files;
    struct open_objects objects; /* only the thread uses them */
    pthread_t thread;
    pthread_mutex_t lock; /* of all below; never held over a system call */
    pthread_cond_t changed;
    struct interval *first, *last; /* the first stays here while it is worked on */
    bool closing;
    struct finished finished;
    struct warnings warnings;
    struct error *error;
};

/* Intervals that are taken live are short. Between files, the memory is better given back. */
static struct error *finish(struct symbolize_thread *worker, struct interval *interval)
{
    struct rotated_files *files = worker->files;
    struct error *error = interval_finish(interval, files->taker.take ? &worker->objects : NULL);
    open_objects_end_round(&worker->objects);
    TRY(error);
    return rotated_files_publish(files, &interval->file, interval->profile.sources.at[0].start);
}

static void finish_first(struct symbolize_thread *worker, struct interval *interval)
{

    uint64_t size = writer_size(interval->writer);
    struct error *error = finish(worker, interval);

    pthread_mutex_lock(&worker->lock);
    if (!error)
        error = warnings_copy(&worker->warnings, &interval->profile.warnings, SCOPE_USER);
    worker->error = error_first(worker->error, error);
    worker->finished.intervals++;
    worker->finished.bytes += writer_size(interval->writer) - size;
    worker->first = interval->next;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
    interval_destroy(&interval);
}

static struct interval *await_interval(struct symbolize_thread *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->first && !worker->closing)
        pthread_cond_wait(&worker->changed, &worker->lock);
    struct interval *interval = worker->first;
    pthread_mutex_unlock(&worker->lock);
    return interval;
}

static void *finish_all(void *worker)
{
    for (struct interval *interval; (interval = await_interval(worker));)
        finish_first(worker, interval);
    return NULL;
}

struct error *symbolize_thread_create(struct rotated_files *files, struct symbolize_thread **result)
{
    AUTO_FREE struct symbolize_thread *worker = malloc(sizeof(*worker));
    TRY_ALLOC(worker);
    *worker = (struct symbolize_thread){
        .files = files, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    int errnum = pthread_create(&worker->thread, NULL, finish_all, worker);
    if (errnum)
        return error_advise(error_errno(errnum, "cannot start the thread that finishes files"),
                            "Raise the limit on processes (ulimit -u).");
    pthread_setname_np(worker->thread, "prof-naming");
    *result = TAKE(worker);
    return NULL;
}

void symbolize_thread_destroy(struct symbolize_thread *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->closing = true;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
    pthread_join(worker->thread, NULL);
    open_objects_deinit(&worker->objects);
    warnings_deinit(&worker->warnings);
    error_destroy(worker->error);
    free(worker);
}

void symbolize_thread_add(struct symbolize_thread *worker, struct interval *interval)
{
    pthread_mutex_lock(&worker->lock);
    *(worker->first ? &worker->last->next : &worker->first) = interval;
    worker->last = interval;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

void symbolize_thread_wait(struct symbolize_thread *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (worker->first)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}

struct error *symbolize_thread_collect(struct symbolize_thread *worker, struct warnings *warnings,
                                       struct finished *finished)
{
    pthread_mutex_lock(&worker->lock);
    CLEANUP(warnings_deinit) struct warnings added = worker->warnings;
    worker->warnings = (struct warnings){0};
    *finished = worker->finished;
    struct error *error = TAKE(worker->error);
    pthread_mutex_unlock(&worker->lock);
    return error_first(error, warnings_copy(warnings, &added, SCOPE_USER));
}
