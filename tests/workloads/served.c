/* A server that shares its CPU with a busy process, and answers a client on another. It prints how
 * long the scheduler says that it waited for a CPU while it served, in nanoseconds. */
#include "known/known.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

static void stay_on(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
}

static long delay_so_far(void)
{
    char text[96] = "", *second;
    FILE *file = fopen("/proc/self/schedstat", "r");
    if (!file || !fgets(text, sizeof(text), file) || fclose(file) != 0)
        exit(1);
    strtol(text, &second, 10);
    return strtol(second, NULL, 10);
}

int main(void)
{
    int ends[2];
    char byte = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    stay_on(1);
    if (fork() == 0) {
        getchar();
        for (int i = 0; i < 400 && write(ends[1], &byte, 1) + read(ends[1], &byte, 1) == 2; i++)
            usleep(1000);
        return 0;
    }
    close(ends[1]);
    stay_on(0);
    const pid_t busy = fork();
    if (busy == 0) {
        alarm(60);
        for (;;) {
        }
    }
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    const long before = delay_so_far();
    puts("ready");
    fflush(stdout);
    while (read(ends[0], &byte, 1) == 1 && write(ends[0], &byte, 1) == 1) {
    }
    printf("%ld\n", delay_so_far() - before);
    kill(busy, SIGKILL);
    return 0;
}
