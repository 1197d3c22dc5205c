/* library_thrift cycles N | descriptors | breakpoints | memory | reads: watches what libprof takes
 * from its program, by standing in for malloc. It prints what it saw, and aborts at a leak.
 * With `cpus` as a last argument, it opens that scope too. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <prof.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);

static long allocations, failing_allocation = -1, live_bytes;
static int scopes = 4;
static const char *events = "task-clock,page-faults,instructions,minor-faults";

static void *resize(void *ptr, size_t size)
{
    if (allocations++ == failing_allocation) {
        errno = ENOMEM;
        return NULL;
    }
    live_bytes -= (long)malloc_usable_size(ptr);
    ptr = __libc_realloc(ptr, size);
    live_bytes += (long)malloc_usable_size(ptr);
    return ptr;
}

void *realloc(void *ptr, size_t size)
{
    return resize(ptr, size);
}

void *malloc(size_t size)
{
    return resize(NULL, size);
}

void *calloc(size_t nmemb, size_t size)
{
    void *ptr = resize(NULL, nmemb * size);
    if (ptr)
        explicit_bzero(ptr, nmemb * size);
    return ptr;
}

void free(void *ptr)
{
    live_bytes -= (long)malloc_usable_size(ptr);
    __libc_free(ptr);
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 64; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static prof_error *open_and_start(prof_counter **counter, int scope)
{
    prof_error *error = scope == 0   ? prof_open_thread(counter, events)
                        : scope == 1 ? prof_open_slots(counter, events, 2)
                        : scope == 2 ? prof_open_inherited(counter, events)
                        : scope == 3 ? prof_open_processes(counter, events, &(pid_t){getpid()}, 1)
                                     : prof_open_cpus(counter, events, NULL, 0);
    assert(!error == !!*counter);
    return error ? error : scope == 1 ? prof_start_slot(*counter, 1) : prof_start(*counter);
}

/* A counter's whole life. */
static prof_code cycle(int scope, FILE *out)
{
    prof_counter *counter;
    prof_result *result = NULL;
    prof_error *error = open_and_start(&counter, scope);
    error = error ? error : prof_result_new(&result, counter);
    error = error ? error : prof_read(counter, result);
    error = error || !out ? error : prof_result_print(result, (prof_format)(scope % 2), out);
    prof_code code = prof_error_code(error);
    prof_error_free(error);
    prof_close(counter);
    prof_result_free(result);
    return code;
}

static prof_code cycles_without_leak(int scope, long count, FILE *out)
{
    long bytes = live_bytes;
    int descriptors = open_descriptors();
    prof_code code = PROF_OK;
    while (count-- && code == PROF_OK)
        code = cycle(scope, out);
    assert(live_bytes == bytes && open_descriptors() == descriptors);
    return code;
}

/* Each of these returns how many failures it caused. */
static long run_out_of_descriptors(int scope)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    for (long spare = 0;; spare++) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_descriptors() + spare, usual.rlim_max});
        prof_code code = cycles_without_leak(scope, 1, NULL);
        setrlimit(RLIMIT_NOFILE, &usual);
        if (code == PROF_OK)
            return spare;
        assert(code == PROF_ERROR_LIMIT);
    }
}

static long run_out_of_breakpoints(int scope)
{
    const char *usual = events;
    char many[1024] = "task-clock";
    for (int i = 1; i <= 17; i++)
        sprintf(strchr(many, 0), ",mem:%d/8:w:u", 4096 * i);
    events = many;
    prof_code code = cycles_without_leak(scope, 1, NULL);
    events = usual;
    return code == PROF_ERROR_LIMIT;
}

static long run_out_of_memory(int scope, FILE *out)
{
    for (long nth = 0, failures = 0;; nth++) {
        failing_allocation = allocations + nth;
        prof_code code = cycles_without_leak(scope, 1, out);
        long missed = failing_allocation >= allocations;
        failing_allocation = -1;
        assert(code == PROF_OK || code == PROF_ERROR_NO_MEMORY);
        failures += code != PROF_OK;
        if (missed)
            return failures;
    }
}

/* Returns the allocations of 100 reads, which stand between two calls of getppid(). */
static long read_often(int scope)
{
    prof_counter *counter;
    prof_result *result;
    assert(!open_and_start(&counter, scope) && !prof_result_new(&result, counter));
    long before = allocations;
    getppid();
    for (int i = 0; i < 100; i++)
        assert(!prof_read(counter, result) && !prof_result_subtract(result, result, result));
    getppid();
    long used = allocations - before;
    prof_close(counter);
    prof_result_free(result);
    return used;
}

int main(int argc, char **argv)
{
    scopes += strcmp(argv[argc - 1], "cpus") == 0;
    FILE *out = fopen("/dev/null", "w");
    for (int scope = 0; scope < scopes; scope++) {
        assert(cycle(scope, out) == PROF_OK); /* libc makes the stream's buffer once */
        printf("%ld\n", strcmp(argv[1], "cycles") == 0
                            ? (long)cycles_without_leak(scope, atol(argv[2]), NULL)
                        : strcmp(argv[1], "descriptors") == 0 ? run_out_of_descriptors(scope)
                        : strcmp(argv[1], "breakpoints") == 0 ? run_out_of_breakpoints(scope)
                        : strcmp(argv[1], "memory") == 0      ? run_out_of_memory(scope, out)
                                                              : read_often(scope));
    }
    return 0;
}
