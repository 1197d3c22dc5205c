/* A client and a server take turns over a pair of sockets, on one CPU, and work as long as each
 * other. The one that is woken usually takes the CPU at once. Arguments: rounds, and µs in each. */
#include "known/known.h"

#include <sched.h>
#include <sys/socket.h>

static int ends[2];
static long each_us;

KEEP void asks(void)
{
    spin_us(each_us);
}

KEEP void answers(void)
{
    spin_us(each_us);
}

KEEP void *server(void *unused)
{
    for (char byte; read(ends[1], &byte, 1) == 1;) {
        answers();
        if (write(ends[1], &byte, 1) != 1)
            break;
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (argc != 3 || sched_setaffinity(0, sizeof(one), &one) ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        return 1;
    each_us = strtol(argv[2], NULL, 10);
    if (pthread_create(&thread, NULL, server, NULL))
        return 1;
    char byte = 0;
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
        asks();
        if (write(ends[0], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1)
            return 1;
    }
    return 0;
}
