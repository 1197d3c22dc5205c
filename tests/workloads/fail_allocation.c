/* For LD_PRELOAD: fails allocation or mapping number $FAIL_ALLOCATION of the process that loads it
 * first, and with a + after the number all later ones too. At its exit, it writes how many there
 * were to the file $ALLOCATION_COUNT. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static long made, doomed;
static bool lasting;
static pid_t owner;

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    owner = getpid();
    made = 0;
    doomed = number ? atol(number) : 0;
    lasting = number && strchr(number, '+');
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
    long number = __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED);
    if (!(lasting ? number >= doomed : number == doomed) || getpid() != owner)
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

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return fails() ? MAP_FAILED : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
    return mmap(addr, len, prot, flags, fd, offset);
}
