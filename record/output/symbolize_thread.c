#include "record/output/symbolize_thread.h"

#include <pthread.h>

struct finisher {
    struct rotated_files *files;
    pthread_t thread;
    pthread_mutex_t lock; /* of all below; never held over a system call */
    pthread_cond_t changed;
    struct interval *first, *last; /* the first stays here while it is worked on */
    bool closing;
    struct finished finished;
    struct strings remarks;
    struct error *error;
};

void interval_destroy(struct interval **pointer)
{
    AUTO_FREE struct interval *interval = TAKE(*pointer);
    if (!interval)
        return;
    writer_destroy(interval->writer);
    profile_deinit(&interval->profile);
    vec_free(&interval->held);
    rotated_file_close(&interval->file);
}

static struct error *finish(struct rotated_files *files, struct interval *interval)
{
    struct symbolize_options options = {
        .depth = DEBUG_OWN,
        .held_file = held_in_list,
        .context = &interval->held,
    };
    TRY(symbolize(&interval->profile, &options, NULL));
    TRY(writer_finish(interval->writer));
    return rotated_files_publish(files, &interval->file, interval->profile.sources.at[0].start);
}

static void finish_first(struct finisher *finisher, struct interval *interval)
{
    const struct profile *profile = &interval->profile;
    size_t remark = profile->remarks.len;
    uint64_t size = writer_size(interval->writer);
    struct error *error = finish(finisher->files, interval);

    pthread_mutex_lock(&finisher->lock);
    for (uint32_t id; !error && remark < profile->remarks.len; remark++)
        error = strings_intern(&finisher->remarks,
                               profile_string(profile, profile->remarks.at[remark]), &id);
    finisher->error = error_first(finisher->error, error);
    finisher->finished.intervals++;
    finisher->finished.bytes += writer_size(interval->writer) - size;
    finisher->first = interval->next;
    pthread_mutex_unlock(&finisher->lock);
    pthread_cond_broadcast(&finisher->changed);
    interval_destroy(&interval);
}

static struct interval *await_interval(struct finisher *finisher)
{
    pthread_mutex_lock(&finisher->lock);
    while (!finisher->first && !finisher->closing)
        pthread_cond_wait(&finisher->changed, &finisher->lock);
    struct interval *interval = finisher->first;
    pthread_mutex_unlock(&finisher->lock);
    return interval;
}

static void *finish_all(void *finisher)
{
    for (struct interval *interval; (interval = await_interval(finisher));)
        finish_first(finisher, interval);
    return NULL;
}

struct error *finisher_create(struct rotated_files *files, struct finisher **result)
{
    AUTO_FREE struct finisher *finisher = malloc(sizeof(*finisher));
    TRY_ALLOC(finisher);
    *finisher = (struct finisher){files, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
    int errnum = pthread_create(&finisher->thread, NULL, finish_all, finisher);
    if (errnum)
        return error_advise(error_errno(errnum, "cannot start the thread that finishes files"),
                            "Raise the limit on processes (ulimit -u).");
    *result = TAKE(finisher);
    return NULL;
}

void finisher_destroy(struct finisher *finisher)
{
    if (!finisher)
        return;
    pthread_mutex_lock(&finisher->lock);
    finisher->closing = true;
    pthread_mutex_unlock(&finisher->lock);
    pthread_cond_broadcast(&finisher->changed);
    pthread_join(finisher->thread, NULL);
    strings_deinit(&finisher->remarks);
    error_destroy(finisher->error);
    free(finisher);
}

void finisher_add(struct finisher *finisher, struct interval *interval)
{
    pthread_mutex_lock(&finisher->lock);
    *(finisher->first ? &finisher->last->next : &finisher->first) = interval;
    finisher->last = interval;
    pthread_mutex_unlock(&finisher->lock);
    pthread_cond_broadcast(&finisher->changed);
}

void finisher_wait(struct finisher *finisher)
{
    pthread_mutex_lock(&finisher->lock);
    while (finisher->first)
        pthread_cond_wait(&finisher->changed, &finisher->lock);
    pthread_mutex_unlock(&finisher->lock);
}

struct error *finisher_collect(struct finisher *finisher, const struct notes *notes,
                               struct finished *finished)
{
    pthread_mutex_lock(&finisher->lock);
    struct strings remarks = finisher->remarks;
    finisher->remarks = (struct strings){0};
    *finished = finisher->finished;
    struct error *error = TAKE(finisher->error);
    pthread_mutex_unlock(&finisher->lock);
    vec_for_each (remark, &remarks.texts)
        note(notes, "%s", *remark);
    strings_deinit(&remarks);
    return error;
}
