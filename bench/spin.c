/* spin THREADS MILLISECONDS: each thread reads the clock over and over, below 16 KiB of stack.
 * Prints the percentage of the time that passed in gaps, when something else had the CPU. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_THREADS = 1024, GAP_NS = 1000, STACK_BYTES = 16 << 10 };

struct spinner {
    pthread_t thread;
    int64_t duration, taken;
};

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *spin(void *argument)
{
    struct spinner *spinner = argument;
    char frame[STACK_BYTES] = {0};
    __asm__ volatile("" : : "r"(frame) : "memory");
    for (int64_t last = now(), end = last + spinner->duration; last < end;) {
        int64_t step = now() - last;
        if (step > GAP_NS)
            spinner->taken += step;
        last += step;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    struct spinner spinners[MAX_THREADS];
    int64_t duration = strtol(argv[2], NULL, 10) * 1000000, taken = 0;
    for (long i = 0; i < threads; i++) {
        spinners[i] = (struct spinner){.duration = duration};
        if (pthread_create(&spinners[i].thread, NULL, spin, &spinners[i]) != 0)
            return 1;
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(spinners[i].thread, NULL);
        taken += spinners[i].taken;
    }
    printf("%.3f\n", 100.0 * (double)taken / (double)(duration * threads));
    return 0;
}
