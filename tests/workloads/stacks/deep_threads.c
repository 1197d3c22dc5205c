/* A thread for each task, which works for 1.5 ms below a frame that is larger than the copy. */
#include <pthread.h>
#include <time.h>

__attribute__((noipa)) static void spin(void)
{
    struct timespec used;
    do {
        for (volatile int i = 0; i < 50000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_nsec < 1500000);
}

__attribute__((noipa)) static void *task(void *unused)
{
    char room[100000];
    spin();
    __asm__ volatile("" : : "r"(room) : "memory");
    return unused;
}

int main(void)
{
    for (int i = 0; i < 500; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, task, NULL) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
