/* For LD_PRELOAD: imitates machines that the tests lack, as their kernels' sources describe them.
 *
 * $SYSFS is a folder that stands for /sys where it has the file. $MACHINE is one of
 *   intel   CPU 0 is a big core (PMU 4), and CPU 1 a small one (PMU 10)
 *   arm     the same with PMUs 8 and 9, before Linux 6.6
 *   large   CPUs beyond the first take any event and never count; $RINGS rings can be locked
 *
 * Every hardware event counts page faults, on its type of core alone. Bound to that CPU, it is
 * enabled for the whole time and runs for a part, as one of a hybrid CPU does. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { SLOTS = 0x400, FIRST_METRIC = 0x8000, L1D_READ_MISS = 0x10000, SMALL_COUNTERS = 4 };

static struct opened {
    bool is_slots, pinned, on_small_core, evicted;
    int members;
} opened[1 << 16];
static long rings;

static bool machine_is(const char *name)
{
    const char *machine = getenv("MACHINE");
    return machine && strcmp(machine, name) == 0;
}

__attribute__((constructor)) static void start(void)
{
    unsetenv("LD_PRELOAD");
}

static const char *made_up(const char *path)
{
    static __thread char other[4096];
    if (strncmp(path, "/sys/", 5) != 0)
        return path;
    snprintf(other, sizeof(other), "%s%s", getenv("SYSFS"), path + 4);
    return access(other, F_OK) == 0 ? other : path;
}

int open(const char *file, int oflag, ...)
{
    va_list arguments;
    va_start(arguments, oflag);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    return REAL(open)(made_up(file), oflag, mode);
}

DIR *opendir(const char *name)
{
    return REAL(opendir)(made_up(name));
}

/* Returns the CPU of the event's type of core, or a negative errno. */
static int intel_core_of(const struct perf_event_attr *attr, int leader)
{
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    bool small = (generic ? attr->config >> 32 : attr->type) == 10;
    if (small && attr->type == PERF_TYPE_HW_CACHE && (__u32)attr->config == L1D_READ_MISS)
        return -ENOENT;
    if (!small && !generic && attr->config >= FIRST_METRIC &&
        (leader < 0 || !opened[leader].is_slots || attr->sample_period))
        return -EINVAL;
    return small;
}

static int arm_core_of(const struct perf_event_attr *attr, int leader)
{
    return attr->type == 8 || attr->type == 9 ? (int)attr->type - 8 : -ENOENT;
}

static long open_event(struct perf_event_attr attr, long pid, int cpu, int leader, long flags)
{
    struct opened event = {.is_slots = attr.config == SLOTS, .pinned = attr.pinned, .members = 1};
    if (machine_is("large") && cpu > 0) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_DUMMY;
        attr.config1 = attr.config2 = attr.bp_type = 0;
        attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.build_id = 0;
        cpu = 1;
    } else if (!machine_is("large") && attr.type != PERF_TYPE_SOFTWARE &&
               attr.type != PERF_TYPE_TRACEPOINT && attr.type != PERF_TYPE_BREAKPOINT) {
        int core = (machine_is("intel") ? intel_core_of : arm_core_of)(&attr, leader);
        if (core < 0 || (cpu >= 0 && cpu != core)) {
            errno = core < 0 ? -core : ENOENT;
            return -1;
        }
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
        cpu = core;
        event.on_small_core = core == 1;
    }
    long fd = REAL(syscall)(SYS_perf_event_open, &attr, pid, (long)cpu, (long)leader, flags);
    if (fd >= 0)
        opened[fd] = event;
    if (fd >= 0 && leader >= 0)
        opened[leader].members++;
    return fd;
}

long syscall(long sysno, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_perf_event_open)
        return open_event(*(const struct perf_event_attr *)words[0], words[1], (int)words[2],
                          (int)words[3], words[4]);
    return REAL(syscall)(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* A pinned group that is too large reads as empty, but only once it has met its type of core.
 * The pause lets a thread move between the parts of one event, as it may by chance. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    struct opened *event = &opened[(unsigned short)fd];
    if (request == PERF_EVENT_IOC_ENABLE)
        event->evicted = event->pinned && event->on_small_core && event->members > SMALL_COUNTERS &&
                         sched_getcpu() == 1;
    if (!machine_is("large") &&
        (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE))
        usleep(3000);
    return REAL(ioctl)(fd, request, argument);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    return opened[(unsigned short)fd].evicted ? 0 : REAL(read)(fd, buf, nbytes);
}

int close(int fd)
{
    opened[(unsigned short)fd] = (struct opened){0};
    return REAL(close)(fd);
}

static void *mapped[1 << 12];

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    const char *most = getenv("RINGS");
    bool is_ring = most && fd >= 0 && opened[(unsigned short)fd].members;
    if (is_ring && rings >= strtol(most, NULL, 10)) {
        errno = EPERM;
        return MAP_FAILED;
    }
    void *memory = REAL(mmap)(addr, len, prot, flags, fd, offset);
    if (is_ring && memory != MAP_FAILED)
        mapped[rings++] = memory;
    return memory;
}

int munmap(void *addr, size_t len)
{
    for (long i = 0; i < rings; i++) {
        if (mapped[i] == addr)
            mapped[i] = mapped[--rings];
    }
    return REAL(munmap)(addr, len);
}
