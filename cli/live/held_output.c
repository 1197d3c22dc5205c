#include "cli/live/held_output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"

struct error *held_output_open(FILE **file)
{
    if (!(*file = tmpfile()) || fcntl(fileno(*file), F_SETFL, O_APPEND) != 0 ||
        fcntl(fileno(*file), F_SETFD, FD_CLOEXEC) != 0)
        return error_advise(
            error_errno(errno, "cannot make a file in /tmp for what the run prints"),
            "Use --stdio, which needs none.");
    return NULL;
}

struct error *held_output_redirect(FILE *file)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (isatty(fd) && dup2(fd == STDIN_FILENO ? nothing : fileno(file), fd) < 0)
            return error_errno(errno, "cannot keep the command off the terminal");
    }
    return NULL;
}

static off_t first_kept(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 ? MAX(status.st_size - (off_t)MIB, 0) : 0;
}

void held_output_trim(FILE *file)
{
    off_t size = first_kept(file);
    if (size)
        fallocate(fileno(file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size);
}

struct error *held_output_read(FILE *file, struct buffer *out)
{
    off_t first = first_kept(file);
    if (first)
        buffer_printf(out, "prof: the first %s of output were not kept; redirect it to keep all\n",
                      text_size((uint64_t)first).text);
    uint8_t *room = buffer_room(out, MIB);
    TRY_ALLOC(room);
    ssize_t size = pread(fileno(file), room, MIB, first);
    out->len += (size_t)MAX(size, 0);
    return NULL;
}
