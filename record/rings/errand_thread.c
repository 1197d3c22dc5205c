#include "record/rings/errand_thread.h"

#include <errno.h>

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    struct errand_thread *thread = argument;
    if (thread->prepare)
        thread->prepare();
    for (await(&thread->asked); thread->work; await(&thread->asked)) {
        thread->work(thread->argument);
        sem_post(&thread->done);
    }
    return NULL;
}

int errand_thread_start(struct errand_thread *thread)
{
    sem_init(&thread->asked, 0, 0);
    sem_init(&thread->done, 0, 0);
    int errnum = pthread_create(&thread->handle, NULL, serve, thread);
    thread->started = !errnum;
    return errnum;
}

void errand_thread_dismiss(struct errand_thread *thread)
{
    if (!thread->started || thread->dismissed)
        return;
    thread->work = NULL;
    thread->dismissed = true;
    sem_post(&thread->asked);
}

void errand_thread_stop(struct errand_thread *thread)
{
    errand_thread_dismiss(thread);
    if (thread->started)
        pthread_join(thread->handle, NULL);
    thread->started = thread->dismissed = false;
}

void errand_thread_run(struct errand_thread *thread, void (*work)(void *argument), void *argument)
{
    if (!thread->started) {
        work(argument);
        return;
    }
    pthread_mutex_lock(&thread->turn);
    thread->work = work;
    thread->argument = argument;
    sem_post(&thread->asked);
    await(&thread->done);
    pthread_mutex_unlock(&thread->turn);
}
