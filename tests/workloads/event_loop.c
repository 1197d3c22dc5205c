/* An event loop hands a worker one job after another. A timer keeps it busy for half of the time,
 * so it finds half of the results without being woken. Only the jobs decide when it ends. */
#include "known/known.h"

#include <poll.h>
#include <sys/eventfd.h>

static int jobs, results;

KEEP void job(void)
{
    spin_us(20000 + lrand48() % 20000);
}

KEEP void tick(void)
{
    spin_us(2000);
}

KEEP void *worker(void *unused)
{
    for (eventfd_t value; !eventfd_read(jobs, &value); eventfd_write(results, 1))
        job();
    return unused;
}

int main(void)
{
    pthread_t thread;
    jobs = eventfd(1, 0);
    results = eventfd(0, 0);
    if (pthread_create(&thread, NULL, worker, NULL))
        return 1;
    eventfd_t value;
    for (int done = 0; done < 30;) {
        if (poll(&(struct pollfd){results, POLLIN}, 1, 2) <= 0)
            tick();
        else if (!eventfd_read(results, &value) && !eventfd_write(jobs, 1))
            done++;
    }
    return 0;
}
