/* Threads that wait in known ways. Each times its own functions, so the truth holds on a busy
 * machine, and prints lines of THREAD FUNCTION NANOSECONDS.
 *
 *   waiting sleeps|mutex|pipe|crowd|pingpong ROUNDS
 *   waiting stuck 0      prints "ready" and never ends */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define MS 1000000L

struct step {
    const char *name;
    void (*run)(void);
};

#define STEP(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

struct role {
    const char *scene, *name;
    struct step steps[3];
};

static long rounds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void nap(long time)
{
    nanosleep(&(struct timespec){0, time}, NULL);
}

static void pass(int succeeded)
{
    if (!succeeded)
        abort();
}

KEPT static void long_nap(void)
{
    nap(30 * MS);
}

KEPT static void short_nap(void)
{
    nap(10 * MS);
}

KEPT static void spin(void)
{
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + 10 * MS; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

KEPT static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

KEPT static void hold_lock(void)
{
    nap(10 * MS);
    pthread_mutex_unlock(&lock);
}

KEPT static void rest(void)
{
    nap(2 * MS);
}

KEPT static void send_byte(void)
{
    pass(write(there[1], "", 1) == 1);
}

KEPT static void await_byte(void)
{
    pass(read(there[0], &(char){0}, 1) == 1);
}

KEPT static void send_reply(void)
{
    pass(write(back[1], "", 1) == 1);
}

KEPT static void await_reply(void)
{
    pass(read(back[0], &(char){0}, 1) == 1);
}

static const struct role roles[] = {
    {"sleeps", "napper", {STEP(long_nap), STEP(short_nap), STEP(spin)}},
    {"mutex", "first", {STEP(take_lock), STEP(hold_lock), STEP(rest)}},
    {"mutex", "second", {STEP(take_lock), STEP(hold_lock), STEP(rest)}},
    {"mutex", "third", {STEP(take_lock), STEP(hold_lock), STEP(rest)}},
    {"pipe", "writer", {STEP(long_nap), STEP(send_byte)}},
    {"pipe", "reader", {STEP(await_byte), STEP(short_nap)}},
    {"crowd", "first", {STEP(spin)}},
    {"crowd", "second", {STEP(spin)}},
    {"pingpong", "ping", {STEP(send_byte), STEP(await_reply)}},
    {"pingpong", "pong", {STEP(await_byte), STEP(send_reply)}},
    {"stuck", "stuck", {STEP(await_byte)}},
};

static void *play(void *argument)
{
    const struct role *role = argument;
    long spent[3] = {0};
    pthread_setname_np(pthread_self(), role->name);
    if (!rounds) {
        puts("ready");
        fflush(stdout);
    }
    for (long round = 0; round < rounds || !rounds; round++) {
        for (int i = 0; i < 3 && role->steps[i].run; i++) {
            long start = now(CLOCK_MONOTONIC);
            role->steps[i].run();
            spent[i] += now(CLOCK_MONOTONIC) - start;
        }
    }
    for (int i = 0; i < 3 && role->steps[i].run; i++)
        printf("%s %s %ld\n", role->name, role->steps[i].name, spent[i]);
    return NULL;
}

int main(int argc, char **argv)
{
    pass(argc == 3 && pipe(there) == 0 && pipe(back) == 0);
    rounds = atol(argv[2]);
    if (strcmp(argv[1], "crowd") == 0 || strcmp(argv[1], "pingpong") == 0) {
        cpu_set_t one = {0};
        CPU_SET(sched_getcpu(), &one);
        pass(sched_setaffinity(0, sizeof(one), &one) == 0);
    }
    pthread_t threads[3];
    int count = 0;
    for (size_t i = 0; i < sizeof(roles) / sizeof(roles[0]); i++) {
        if (strcmp(roles[i].scene, argv[1]) == 0)
            pass(pthread_create(&threads[count++], NULL, play, (void *)&roles[i]) == 0);
    }
    while (count--)
        pthread_join(threads[count], NULL);
    return 0;
}
