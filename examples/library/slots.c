/* A set of threads, each of which counts a region of its own in its own slot. */
#include "example.h"

#include <pthread.h>

enum { THREADS = 3 };
static prof_counter *counter;

static void *worker(void *number)
{
    size_t slot = (size_t)number;
    work(turns); /* not counted */
    check(prof_start_slot(counter, slot));
    work((long)(slot + 1) * turns);
    check(prof_stop_slot(counter, slot));
    return NULL;
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    check(prof_open_slots(&counter, events, THREADS));
    pthread_t threads[THREADS];
    for (size_t slot = 0; slot < THREADS; slot++) {
        if (pthread_create(&threads[slot], NULL, worker, (void *)slot) != 0)
            return EXIT_FAILURE;
    }
    for (size_t slot = 0; slot < THREADS; slot++)
        pthread_join(threads[slot], NULL);
    print_counter(counter);
    prof_close(counter);
    return 0;
}
