/* For LD_PRELOAD: fails allocation number $FAIL_ALLOCATION of the process that loads it first. At
 * its exit, it writes how many there were to the file $ALLOCATION_COUNT. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);

static long made, doomed;
static pid_t owner;

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    owner = getpid();
    made = 0;
    doomed = number ? atol(number) : 0;
    unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void finish(void)
{
    const char *path = getenv("ALLOCATION_COUNT");
    if (path && !doomed && getpid() == owner)
        dprintf(open(path, O_CREAT | O_WRONLY | O_TRUNC, 0666), "%ld\n", made);
}

static bool fails(void)
{
    if (__atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) != doomed || getpid() != owner)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return size && fails() ? NULL : __libc_realloc(ptr, size);
}
