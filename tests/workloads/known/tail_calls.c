/* At -O2 each of these leaves by a jump. True totals: once 25%, twice 25% (and relay 25%),
 * dispatch 25%; never 0%. The rest is main's own call of work. */
#include "known.h"

KEEP int work(long us)
{
    spin_us(us);
    return (int)now();
}
int (*volatile chosen)(long) = work;

KEEP int once(long us)
{
    return work(us + 1);
}
KEEP int relay(long us)
{
    return work(us + 2);
}
KEEP int twice(long us)
{
    return relay(us + 3);
}
KEEP int dispatch(long us)
{
    return chosen(us + 4);
}
KEEP int never(long us)
{
    return work(us + 5);
}

int main(int argc, char **argv)
{
    long sum = argc > 9 ? never(1) : 0;
    for (int round = 0; round < 1500; round++) {
        long us = 200 + rand() % 300;
        sum += (long)once(us) + twice(us) + dispatch(us) + work(us);
    }
    return sum == 0;
}
