/* Keeps its CPU from ordinary threads for four seconds, and gives way to its equals each
 * millisecond.
 */
#include "known/known.h"

#include <sched.h>

int main(void)
{
    volatile char deep[40000];
    for (size_t i = 0; i < sizeof(deep); i++)
        deep[i] = 0;
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 5}) != 0)
        return 1;
    for (const long end = now() + 4000000000L; now() < end; sched_yield())
        spin_us(1000);
}
