/* On two free CPUs: `load` runs alone for 1 s, then `crunch` on two threads for 1 s.
 * So load is 33% of the CPU time, and 50% of the elapsed time. */
#include "known.h"

KEEP void load(void)
{
    spin_us(1000000);
}
KEEP void *crunch(void *unused)
{
    spin_us(1000000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    load();
    pthread_create(&thread, NULL, crunch, NULL);
    crunch(NULL);
    return pthread_join(thread, NULL);
}
