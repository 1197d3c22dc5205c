#include "record/sources/off_cpu/polled_pipes.h"

#include "record/live/process_memory.h"

#include <poll.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifndef SYS_poll /* arm64 has only the newer calls */
#define SYS_poll (-2)
#define SYS_select (-3)
#endif

enum { MOST_POLLED = 64 };

static bool is_pipe(pid_t tid, int fd)
{
    char name[32];
    struct stat file;
    snprintf(name, sizeof(name), "fd/%d", fd);
    return stat(procfs_path(tid, name).text, &file) == 0 && S_ISFIFO(file.st_mode);
}

static bool list_has_only_pipes(pid_t tid, uint64_t list, uint64_t count)
{
    struct pollfd polled[MOST_POLLED];
    struct memory_reader memory = process_memory((uint32_t)tid);
    if (count > MOST_POLLED || !memory_read(&memory, list, polled, count * sizeof(*polled)))
        return false;
    size_t pipes = 0;
    for (size_t i = 0; i < count; i++) {
        if (polled[i].fd >= 0 && !is_pipe(tid, polled[i].fd))
            return false;
        pipes += polled[i].fd >= 0;
    }
    return pipes;
}

/* The kernel writes the three sets back only as the call returns. */
static bool sets_have_only_pipes(pid_t tid, uint64_t count, const uint64_t sets[3])
{
    struct memory_reader memory = process_memory((uint32_t)tid);
    size_t pipes = 0;
    for (size_t i = 0; i < 3 && count <= FD_SETSIZE; i++) {
        fd_set set = {0};
        if (sets[i] && !memory_read(&memory, sets[i], &set, (count + 7) / 8))
            return false;
        for (int fd = 0; fd < (int)count; fd++) {
            if (FD_ISSET(fd, &set) && (++pipes > MOST_POLLED || !is_pipe(tid, fd)))
                return false;
        }
    }
    return pipes;
}

bool polls_only_pipes(pid_t tid, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_poll:
        return (int)arguments[2] < 0 && list_has_only_pipes(tid, arguments[0], arguments[1]);
    case SYS_ppoll:
        return !arguments[2] && list_has_only_pipes(tid, arguments[0], arguments[1]);
    case SYS_select:
    case SYS_pselect6:
        return !arguments[4] && sets_have_only_pipes(tid, (uint32_t)arguments[0], arguments + 1);
    default:
        return false;
    }
}
