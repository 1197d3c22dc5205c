/* requests US: a thread for each request, which lasts US microseconds, and as much work again in
 * the main thread. Of the three functions' time, parse has 37.5%, reply 12.5%, housekeeping 50%. */
#include "known.h"

static long us;

KEEP void parse(void)
{
    spin_us(us * 3 / 4);
}
KEEP void reply(void)
{
    spin_us(us / 4);
}
KEEP void housekeeping(void)
{
    spin_us(us);
}

static void *request(void *unused)
{
    parse();
    reply();
    return unused;
}

int main(int argc, char **argv)
{
    us = argc > 1 ? atol(argv[1]) : 1200;
    for (long i = 0; i < 2000000 / us; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, request, NULL);
        pthread_join(thread, NULL);
        housekeeping();
    }
    return 0;
}
