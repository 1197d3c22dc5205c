/* heartbeat sleeps|works: the main thread computes for 0.7 s, and once waits for a lock
 * that another thread holds for a moment. That one otherwise sleeps, or does work of its own. */
#include "known/known.h"

#include <stdatomic.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_held;

KEEP void compute(long us)
{
    spin_us(us);
}

KEEP void *beat(void *sleeps)
{
    if (sleeps)
        usleep(500000);
    else
        spin_us(500000);
    pthread_mutex_lock(&lock);
    is_held = 1;
    spin_us(500);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2 || pthread_create(&thread, NULL, beat, strcmp(argv[1], "sleeps") ? NULL : argv))
        return 2;
    while (!is_held)
        compute(20);
    pthread_mutex_lock(&lock);
    compute(200000);
    return 0;
}
