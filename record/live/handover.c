#include "record/live/handover.h"

#include "record/live/cpu_thread.h"

#include <sys/syscall.h>

void handover_set_reader(struct handover *handover, pid_t reader)
{
    pthread_mutex_lock(&handover->lock);
    handover->reader = reader;
    pthread_mutex_unlock(&handover->lock);
}

void handover_offer(struct handover *handover, struct followed_thread thread)
{
    if (handover->is_busy)
        return;
    pthread_mutex_lock(&handover->lock);
    handover->thread = thread;
    handover->has_news = handover->reader;
    if (handover->reader)
        syscall(SYS_tgkill, getpid(), handover->reader, CPU_THREAD_SIGNAL);
    pthread_mutex_unlock(&handover->lock);
}

struct followed_thread handover_accept(struct handover *handover)
{
    if (!handover->has_news)
        return (struct followed_thread){0};
    pthread_mutex_lock(&handover->lock);
    struct followed_thread thread = handover->thread;
    handover->has_news = false;
    pthread_mutex_unlock(&handover->lock);
    return thread;
}
