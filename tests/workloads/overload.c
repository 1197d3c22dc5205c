/* Work that outruns a recorder.
 *   overload forks N      starts N short processes, a few at a time
 *   overload spin MS      spins on two threads for that much CPU time each
 *   overload exec OTHER   spins on a second thread, which then runs OTHER to spin as long
 *   overload swap OTHER   stops its parent, floods the ring with mappings, and then runs OTHER in
 *                         its place, which lets the parent go on. Build both without PIE, and with
 *                         different -DSPIN names: their code then has the same addresses.
 *   overload hide MS      likewise floods the ring, and then forks a child that lets the parent go
 *                         on and spins.
 *   overload nap MS       likewise floods the ring, lets the parent go on, and sleeps once.
 *   overload vanish MS    removes its own file, and sleeps once. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef SPIN
#define SPIN spin
#endif

static long cpu_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

__attribute__((noipa)) void *SPIN(void *ms)
{
    for (long end = cpu_ms() + (long)ms; cpu_ms() < end;) {
        for (volatile int i = 0; i < 200000; i++)
            continue;
    }
    return NULL;
}

static void start_processes(long count)
{
    enum { AT_ONCE = 4 };
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child < 0)
            exit(1);
        if (child == 0)
            _exit(execl("/bin/true", "true", NULL));
        if (i >= AT_ONCE)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        continue;
}

static void *await_end(void *pipe_end)
{
    char byte;
    return (void *)read(*(int *)pipe_end, &byte, 1);
}

/* Leaves the recorder stopped, and this thread on a CPU whose ring is full. */
static void flood_ring(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof(one), &one) != 0)
        exit(1);
    kill(getppid(), SIGSTOP);
    usleep(100000);
    int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < 20000; i++)
        munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0), 4096);
    for (int i = 0; i < 10; i++) /* these records are short, and fill what room is left */
        pthread_setname_np(pthread_self(), "first");
}

static void fork_unseen(long ms)
{
    pid_t recorder = getppid();
    flood_ring();
    if (fork() == 0) {
        pthread_setname_np(pthread_self(), "unseen");
        kill(recorder, SIGCONT);
        SPIN((void *)ms);
        _exit(0);
    }
    wait(NULL);
    kill(recorder, SIGCONT);
}

static void swap_unseen(const char *other)
{
    int ends[2];
    pthread_t doomed; /* the exec ends it */
    if (pipe(ends) != 0 || pthread_create(&doomed, NULL, await_end, ends) != 0)
        exit(1);
    SPIN((void *)50);
    flood_ring();
    execl(other, other, "swapped", "600", NULL);
    kill(getppid(), SIGCONT);
    exit(1);
}

__attribute__((noipa)) static int nap(long ms)
{
    return usleep(ms * 1000) + 1;
}

static void *spin_and_exec(void *other)
{
    SPIN((void *)200);
    execl(other, other, "spin", "100", NULL);
    exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long number = atol(argv[2]);
    if (strcmp(argv[1], "forks") == 0) {
        start_processes(number);
    } else if (strcmp(argv[1], "exec") == 0) {
        pthread_t worker;
        return pthread_create(&worker, NULL, spin_and_exec, argv[2]) || pthread_join(worker, NULL);
    } else if (strcmp(argv[1], "swap") == 0) {
        swap_unseen(argv[2]);
    } else if (strcmp(argv[1], "hide") == 0) {
        fork_unseen(number);
    } else if (strcmp(argv[1], "nap") == 0) {
        flood_ring();
        kill(getppid(), SIGCONT);
        nap(number);
    } else if (strcmp(argv[1], "vanish") == 0) {
        usleep(100000);
        unlink(argv[0]);
        nap(number);
    } else if (strcmp(argv[1], "swapped") == 0) {
        SPIN((void *)50);
        kill(getppid(), SIGCONT);
        SPIN((void *)number);
    } else {
        pthread_t other;
        if (pthread_create(&other, NULL, SPIN, (void *)number) != 0)
            return 1;
        SPIN((void *)number);
        pthread_join(other, NULL);
    }
    return 0;
}
