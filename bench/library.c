/* library ROUNDS EVENT...: times a read of one group by read(), by libprof and, if built
 * WITH_PAPI, by PAPI. Prints a line of nanoseconds for each round, in which they take turns. */
#define _GNU_SOURCE
#include <prof.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_PAPI
#include <papi.h>
#endif

enum { READS = 1000, MAX_EVENTS = 8, WAYS = 3 };

static void check(prof_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", prof_error_message(error));
        exit(EXIT_FAILURE);
    }
}

/* CPU time, so that other programs' turns on the CPU are left out. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* PAPI's event set, or -1 after saying why there is none. */
static int start_papi(char **names)
{
#ifdef WITH_PAPI
    int set = PAPI_NULL, code = PAPI_library_init(PAPI_VER_CURRENT);
    code = code == PAPI_VER_CURRENT ? PAPI_create_eventset(&set) : code;
    for (; *names && code == PAPI_OK; names++) {
        char name[PAPI_MAX_STR_LEN];
        snprintf(name, sizeof(name), "perf::%s", *names);
        code = PAPI_add_named_event(set, name);
    }
    if (code == PAPI_OK && (code = PAPI_start(set)) == PAPI_OK)
        return set;
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    fprintf(stderr, "%s\n",
            component && component->disabled ? component->disabled_reason : PAPI_strerror(code));
#else
    fputs("it is not installed\n", stderr);
#endif
    return -1;
}

int main(int argc, char **argv)
{
    char events[256] = "";
    if (argc < 3 || argc > 2 + MAX_EVENTS)
        return EXIT_FAILURE;
    for (int i = 2; i < argc; i++)
        snprintf(strchr(events, 0), sizeof(events) - strlen(events), ",%s", argv[i]);
    int papi = start_papi(argv + 2);

    /* The group's leader takes the lowest free descriptor, so read() gets the very same group. */
    int leader = dup(STDOUT_FILENO);
    close(leader);
    prof_counter *counter;
    prof_result *result;
    check(prof_open_thread(&counter, events + 1));
    check(prof_result_new(&result, counter));
    check(prof_start(counter));
    long long words[3 + MAX_EVENTS];
    size_t size = (size_t)(3 + argc - 2) * sizeof(*words);

    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        double took[WAYS] = {0};
        for (long turn = 0; turn < WAYS; turn++) {
            long way = (round + turn) % WAYS, wrong = 0;
            double start = now();
            for (int i = 0; way == 0 && i < READS; i++)
                wrong += read(leader, words, size) != (ssize_t)size;
            for (int i = 0; way == 1 && i < READS; i++)
                check(prof_read(counter, result));
#ifdef WITH_PAPI
            for (int i = 0; way == 2 && papi >= 0 && i < READS; i++)
                wrong += PAPI_read(papi, words) != PAPI_OK;
#endif
            took[way] = (now() - start) / READS;
            if (wrong) {
                fputs("a read failed, or the events are not one group\n", stderr);
                return EXIT_FAILURE;
            }
        }
        printf("%.2f %.2f %.2f\n", took[0], took[1], papi >= 0 ? took[2] : 0);
    }
    return 0;
}
