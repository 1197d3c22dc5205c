/* For LD_PRELOAD: perf_event_open refuses what Linux 5.10 does not know. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor)) static void start(void)
{
    unsetenv("LD_PRELOAD");
}

static bool is_too_new(const struct perf_event_attr *attr)
{
    return (attr->read_format & PERF_FORMAT_LOST) || attr->build_id || attr->inherit_thread ||
           attr->remove_on_exec || (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ));
}

long syscall(long sysno, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_perf_event_open && is_too_new((const struct perf_event_attr *)words[0])) {
        errno = EINVAL;
        return -1;
    }
    long (*in_libc)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return in_libc(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
