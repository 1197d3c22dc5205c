/* The main thread has the work. Another works and sleeps in turn until a flag tells it to stop, and
 * is then joined, which takes the rest of its round. */
#include "known/known.h"

#include <stdatomic.h>

static atomic_bool stops;

KEEP void needed(void)
{
    spin_us(600000);
}

KEEP void *background(void *unused)
{
    while (!stops) {
        spin_us(20000);
        usleep(25000);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, background, NULL))
        return 1;
    needed();
    stops = 1;
    return pthread_join(thread, NULL);
}
