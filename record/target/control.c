#include "record/target/control.h"

#include "base/parse.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

/* Open for writing too, so that it neither waits for the other side nor ends when that leaves. */
static struct error *open_fifo(const char *path, int *fd)
{
    struct stat file;
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (*fd < 0)
        return error_advise(error_errno(errno, "cannot open the control FIFO %s", path),
                            "Make it with: mkfifo %s", path);
    if (fstat(*fd, &file) != 0 || !S_ISFIFO(file.st_mode))
        return error_new(ERROR_USAGE, "%s is not a FIFO\nMake one with mkfifo.", path);
    return NULL;
}

static struct error *copy_descriptor(const char *text, int *fd)
{
    uint64_t number;
    if (parse_u64(text, &number) && number <= INT_MAX)
        *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    return *fd >= 0 ? NULL : error_new(ERROR_USAGE, "--control: '%s' is no open descriptor", text);
}

struct error *control_open(struct control *control, const char *channels)
{
    bool by_path = starts_with(channels, "fifo:");
    if (!by_path && !starts_with(channels, "fd:"))
        return error_new(ERROR_USAGE, "--control takes fifo:PATH[,ACK] or fd:N[,ACK], not '%s'",
                         channels);
    AUTO_FREE char *names = strdup(strchr(channels, ':') + 1);
    TRY_ALLOC(names);
    char *ack = names;
    strsep(&ack, ",");
    struct error *(*open_one)(const char *, int *) = by_path ? open_fifo : copy_descriptor;
    TRY(open_one(names, &control->fd));
    return ack && *ack ? open_one(ack, &control->ack_fd) : NULL;
}

void control_close(struct control *control)
{
    close_fd(&control->fd);
    close_fd(&control->ack_fd);
}

static bool ready(int fd, short events)
{
    struct pollfd wanted = {fd, events, 0};
    return poll(&wanted, 1, 0) == 1 && (wanted.revents & events);
}

enum control_command control_next(struct control *control)
{
    size_t length = 0;
    char byte;
    while (length + 1 < sizeof(control->word) && ready(control->fd, POLLIN) &&
           read(control->fd, &byte, 1) == 1) {
        if (byte != '\n' && byte != '\0')
            control->word[length++] = byte;
        else if (length)
            break;
    }
    control->word[length] = '\0';
    static const char *const words[] = {"", "enable", "disable", "stop", "ping"};
    size_t command = 0;
    while (command < ARRAY_SIZE(words) && strcmp(control->word, words[command]) != 0)
        command++;
    return (enum control_command)command;
}

void control_acknowledge(const struct control *control)
{
    static const char ack[] = "ack\n"; /* perf sends the NUL too, and its clients expect it */
    if (ready(control->ack_fd, POLLOUT) && write(control->ack_fd, ack, sizeof(ack)) < 0)
        return; /* nobody listens any more */
}
