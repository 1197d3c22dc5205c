/* `lookup` waits 20 times, about 40 ms each, for a lock that the thread "writer" holds in
 * `compact`. The thread "logger" only sleeps, and delays nobody. */
#include "known.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;

KEEP int compact(void)
{
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&held);
    spin_us(40000);
    return pthread_mutex_unlock(&lock) + 1;
}

KEEP int lookup(void)
{
    pthread_mutex_lock(&lock);
    return pthread_mutex_unlock(&lock) + 1;
}

static void *writer(void *unused)
{
    pthread_setname_np(pthread_self(), "writer");
    for (int i = 0; i < 20; i++) {
        compact();
        pthread_barrier_wait(&held);
    }
    return unused;
}

static void *logger(void *unused)
{
    pthread_setname_np(pthread_self(), "logger");
    pause();
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_barrier_init(&held, NULL, 2);
    pthread_create(&threads[0], NULL, writer, NULL);
    pthread_create(&threads[1], NULL, logger, NULL);
    for (int i = 0; i < 20; i++) {
        pthread_barrier_wait(&held);
        lookup();
        pthread_barrier_wait(&held);
    }
    return pthread_join(threads[0], NULL);
}
