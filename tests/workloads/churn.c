/* churn threads|switches|signals N: does that N times, and prints the nanoseconds for each. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static void *do_nothing(void *unused)
{
    return unused;
}

static void make_threads(long count)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
            exit(1);
        pthread_join(thread, NULL);
    }
}

static void *echo(void *unused)
{
    char byte;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    return unused;
}

/* On one CPU, each way of a round trip is one switch. */
static void switch_threads(long count)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    pthread_t partner;
    if (sched_setaffinity(0, sizeof(one), &one) != 0 || pipe(there) != 0 || pipe(back) != 0 ||
        pthread_create(&partner, NULL, echo, NULL) != 0)
        exit(1);
    char byte = 0;
    for (long i = 0; i < count / 2; i++) {
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            exit(1);
    }
}

static void ignore(int number)
{
}

static void take_signals(long count)
{
    signal(SIGUSR1, ignore);
    for (long i = 0; i < count; i++)
        raise(SIGUSR1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? atol(argv[2]) : 0;
    if (count <= 0)
        return 2;
    double start = now();
    if (strcmp(argv[1], "threads") == 0)
        make_threads(count);
    else if (strcmp(argv[1], "switches") == 0)
        switch_threads(count);
    else
        take_signals(count);
    printf("%.1f\n", (now() - start) / (double)count);
    return 0;
}
