/* bystanders MODE: correct programs that must not notice a profiler. Each exits with 0 alone.
 *   epoll   waits in epoll_wait, and takes an error as fatal; attach to it
 *   read    reads 64 MiB at a time from /dev/urandom; attach to it, or send it SIGWINCH
 *   write   makes one blocking write of 1 MiB, during which a child exits
 *   tracer  fails if it has a tracer, as test frameworks that look for a debugger do */
#include "known.h"

#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>

static char buffer[64 << 20];

static int wait_in_epoll(void)
{
    struct epoll_event event;
    for (int i = 0, fd = epoll_create1(0); i < 8; i++) {
        if (epoll_wait(fd, &event, 1, 200) < 0)
            return 1;
    }
    return 0;
}

static int read_whole_blocks(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    for (long end = now() + 1500000000; now() < end;) {
        if (read(fd, buffer, sizeof(buffer)) != sizeof(buffer))
            return 1;
    }
    return 0;
}

static int write_once(void)
{
    int ends[2];
    if (pipe(ends))
        return 2;
    if (!fork())
        _exit(usleep(100000));
    if (!fork()) {
        close(ends[1]);
        for (usleep(400000); read(ends[0], buffer, 1 << 20) > 0;)
            continue;
        _exit(0);
    }
    return write(ends[1], buffer, 1 << 20) != 1 << 20;
}

static int has_tracer(void)
{
    return read(open("/proc/self/status", O_RDONLY), buffer, 1 << 16) <= 0 ||
           !strstr(buffer, "TracerPid:\t0\n");
}

int main(int argc, char **argv)
{
    switch (argc > 1 ? argv[1][0] : 0) {
    case 'e':
        return wait_in_epoll();
    case 'r':
        return read_whole_blocks();
    case 'w':
        return write_once();
    case 't':
        return has_tracer();
    default:
        return 2;
    }
}
