/* The main thread has a second's work. Another takes its lock now and then, for a tenth of the
 * time, and otherwise does work that nobody waits for. */
#include "known/known.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEEP void needed(void)
{
    spin_us(1000);
}

KEEP void aside(void)
{
    spin_us(5000 + lrand48() % 10000);
}

KEEP void *background(void *unused)
{
    for (;;) {
        aside();
        pthread_mutex_lock(&lock);
        spin_us(1500);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, background, NULL))
        return 1;
    for (int i = 0; i < 1000; i++) {
        needed();
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return 0;
}
