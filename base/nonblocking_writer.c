#include "base/nonblocking_writer.h"

#include "base/file.h"
#include "base/text.h"

#include <poll.h>
#include <sys/stat.h>

enum { PAUSE_MS = 2, TURN_MS = 20, MOST_KEPT = 256 << 20 };

struct outlet outlet_to(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct outlet){fd, S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)};
}

void outlet_deinit(struct outlet *outlet)
{
    buffer_deinit(&outlet->bytes);
}

/* How much a write can take without blocking. O_NONBLOCK would hold for every process that shares
 * the descriptor. */
static size_t await_room(const struct outlet *outlet, uint64_t until)
{
    if (!outlet->has_reader)
        return SIZE_MAX;
    struct pollfd room = {outlet->fd, POLLOUT};
    return clock_ns(CLOCK_MONOTONIC) < until && poll(&room, 1, PAUSE_MS) == 1 ? PIPE_BUF : 0;
}

struct error *outlet_send(struct outlet *outlet, const char *name)
{
    struct buffer *bytes = &outlet->bytes;
    TRY(buffer_check(bytes));
    uint64_t until = clock_ns(CLOCK_MONOTONIC) + TURN_MS * NS_PER_MS;
    for (size_t room; outlet_backlog(outlet) && (room = await_room(outlet, until));) {
        size_t size = MIN(room, outlet_backlog(outlet));
        int errnum = file_write_all(outlet->fd, bytes->at + outlet->sent, size);
        if (errnum)
            return error_errno(errnum, "cannot write %s", name);
        outlet->sent += size;
        outlet->total += size;
    }
    if (outlet->sent && outlet->sent >= outlet_backlog(outlet)) {
        memmove(bytes->at, bytes->at + outlet->sent, outlet_backlog(outlet));
        bytes->len -= outlet->sent;
        outlet->sent = 0;
    }
    if (outlet_backlog(outlet) <= MOST_KEPT)
        return NULL;
    return error_new(ERROR_FAILED, "the reader of %s is %s behind\nWrite to a file instead.", name,
                     text_size(outlet_backlog(outlet)).text);
}
