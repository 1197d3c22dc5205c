/* Two processes on one CPU take turns through pipes. Prints the microseconds of a turn. */
#include "known.h"

#include <sched.h>
#include <sys/wait.h>

enum { TURNS = 40000 };

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    int there[2], back[2];
    if (sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back))
        return 1;
    long start = now();
    int child = fork() == 0;
    char byte = 0;
    for (int i = 0; i < TURNS; i++) {
        if ((!child && write(there[1], &byte, 1) != 1) ||
            read(child ? there[0] : back[0], &byte, 1) != 1)
            return 1;
        spin_us(7);
        if (child && write(back[1], &byte, 1) != 1)
            return 1;
    }
    if (!child && wait(NULL) > 0)
        printf("%.2f\n", (double)(now() - start) / 2000 / TURNS);
    return 0;
}
