/* What the examples share. Each runs as `NAME [EVENTS [TURNS]]`, and builds with:
 *     cc NAME.c -pthread $(pkg-config --cflags --libs prof) */
#include <prof.h>
#include <stdlib.h>

static const char *events; /* NULL for the library's choice */
static long turns = 100000;
static volatile long sink;

static inline void read_arguments(int argc, char **argv)
{
    if (argc > 1)
        events = argv[1];
    if (argc > 2)
        turns = strtol(argv[2], NULL, 10);
}

/* Writes to `sink` once a turn. Atomically, since several threads may work at once. */
static inline void work(long count)
{
    for (long i = 0; i < count; i++)
        __atomic_store_n(&sink, i, __ATOMIC_RELAXED);
}

static inline void check(prof_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", prof_error_message(error));
    prof_error_free(error);
    exit(EXIT_FAILURE);
}

static inline void print_counter(prof_counter *counter)
{
    prof_result *result;
    check(prof_result_new(&result, counter));
    check(prof_read(counter, result));
    check(prof_result_print(result, PROF_TABLE, stdout));
    prof_result_free(result);
}
