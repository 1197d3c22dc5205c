/* One thread holds a lock for 40 ms of every 50. The main thread needs it for a moment after each
 * 30 ms, and so gets one turn for each hold: its own speed decides nothing. With an argument, it
 * needs the lock after each millisecond, and the other holds it for half of the time. */
#include "known/known.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long free_us = 10000, own_us = 30000;

KEEP void inside(void)
{
    spin_us(40000);
}

KEEP void outside(void)
{
    spin_us(free_us);
}

KEEP void own(void)
{
    spin_us(own_us);
}

KEEP void *holder(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        inside();
        pthread_mutex_unlock(&lock);
        outside();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc > 1) {
        free_us = 40000;
        own_us = 1000;
    }
    if (pthread_create(&thread, NULL, holder, NULL))
        return 1;
    for (long done_us = 0; done_us < 600000; done_us += own_us) {
        own();
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return 0;
}
