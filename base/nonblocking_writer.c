#include "base/nonblocking_writer.h"

#include "base/file.h"
#include "base/text.h"

#include <poll.h>
#include <sys/stat.h>

enum { PAUSE_MS = 2, TURN_MS = 20, MOST_KEPT = 256 << 20 };

struct nonblocking_writer nonblocking_writer_to(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct nonblocking_writer){fd, S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)};
}

void nonblocking_writer_deinit(struct nonblocking_writer *writer)
{
    buffer_deinit(&writer->bytes);
}

/* How much a write can take without blocking. O_NONBLOCK would hold for every process that shares
 * the descriptor. */
static size_t await_room(const struct nonblocking_writer *writer, uint64_t until)
{
    if (!writer->has_reader)
        return SIZE_MAX;
    struct pollfd room = {writer->fd, POLLOUT};
    return clock_ns(CLOCK_MONOTONIC) < until && poll(&room, 1, PAUSE_MS) == 1 ? PIPE_BUF : 0;
}

static struct error *write_error(int errnum, const char *name)
{
    struct error *error = error_errno(errnum, "cannot write %s", name);
    if (error->code != ERROR_NO_MEMORY)
        error->code = ERROR_WRITE;
    return error;
}

struct error *nonblocking_writer_send(struct nonblocking_writer *writer, const char *name)
{
    struct buffer *bytes = &writer->bytes;
    TRY(buffer_check(bytes));
    uint64_t until = clock_ns(CLOCK_MONOTONIC) + TURN_MS * NS_PER_MS;
    for (size_t room; nonblocking_writer_backlog(writer) && (room = await_room(writer, until));) {
        size_t size = MIN(room, nonblocking_writer_backlog(writer));
        int errnum = file_write_all(writer->fd, bytes->at + writer->sent, size);
        if (errnum)
            return write_error(errnum, name);
        writer->sent += size;
        writer->total += size;
    }
    if (writer->sent && writer->sent >= nonblocking_writer_backlog(writer)) {
        memmove(bytes->at, bytes->at + writer->sent, nonblocking_writer_backlog(writer));
        bytes->len -= writer->sent;
        writer->sent = 0;
    }
    if (nonblocking_writer_backlog(writer) <= MOST_KEPT)
        return NULL;
    return error_new(ERROR_FAILED, "the reader of %s is %s behind\nWrite to a file instead.", name,
                     text_size(nonblocking_writer_backlog(writer)).text);
}
