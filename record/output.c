#include "record/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

static struct error *take_standard_output(struct output *output)
{
    if (isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE,
                         "-o - would write the recording to the terminal\n"
                         "Pipe it, as in: prof record -o - ./program | prof report -i -");
    output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_errno(errno, "cannot write to standard output");
    return NULL;
}

static bool was_asked_to_stop(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP);
}

/* A FIFO opens once it has a reader. The recorder's signals are blocked, so it cannot just wait. */
static struct error *open_stream(struct output *output)
{
    for (;;) {
        output->fd = place_open(&output->place, O_NONBLOCK | O_APPEND, 0);
        if (output->fd >= 0)
            break;
        if (errno != ENXIO || !S_ISFIFO(output->place.status.st_mode))
            return path_error(errno, output->path);
        if (was_asked_to_stop())
            return error_new(ERROR_FAILED, "nothing reads the FIFO %s\nStart its reader too.",
                             output->path);
        usleep(10000);
    }
    fcntl(output->fd, F_SETFL, O_APPEND);
    return NULL;
}

/* A recorder locks its file for as long as it writes. */
static bool is_being_recorded(const struct place *place)
{
    AUTO_CLOSE int fd =
        openat(place->directory, place->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static struct error *create_temporary(struct output *output)
{
    do {
        free(output->temporary);
        output->temporary =
            text_format(".prof-%d-%llx", getpid(), (unsigned long long)clock_ns(CLOCK_MONOTONIC));
        TRY_ALLOC(output->temporary);
        output->fd = openat(output->place.directory, output->temporary,
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    } while (output->fd < 0 && errno == EEXIST);
    if (output->fd < 0)
        return path_error(errno, output->path);
    flock(output->fd, LOCK_EX | LOCK_NB);
    return NULL;
}

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){.fd = -1, .path = path, .place = PLACE_NOWHERE};
    if (strcmp(path, "-") == 0)
        return take_standard_output(output);
    const struct place *place = &output->place;
    TRY(place_find(&output->place, path));
    if (place->exists && (place->is_descriptor || !S_ISREG(place->status.st_mode)))
        return open_stream(output);
    if (place->exists && is_being_recorded(place))
        return error_new(ERROR_FAILED,
                         "another prof is recording to %s\nName another file with -o.", path);
    return create_temporary(output);
}

struct error *output_commit(struct output *output)
{
    if (!output->temporary)
        return NULL;
    int directory = output->place.directory, failed;
    const char *name = output->place.name;
    AUTO_FREE char *old = text_format("%s.old", name);
    TRY_ALLOC(old);
    /* Two recorders that start together both get here, and neither may replace the other's file. */
    do {
        if (renameat(directory, name, directory, old) != 0 && errno != ENOENT)
            return error_advise(error_errno(errno, "cannot rename %s to %s", output->path, old),
                                "Name another file with -o.");
        failed = renameat2(directory, output->temporary, directory, name, RENAME_NOREPLACE);
        if (failed && (errno == EINVAL || errno == ENOSYS))
            failed = renameat(directory, output->temporary, directory, name);
    } while (failed && errno == EEXIST);
    if (failed)
        return path_error(errno, output->path);
    free(TAKE(output->temporary));
    output->committed = true;
    return NULL;
}

bool output_was_moved(const struct output *output)
{
    struct stat ours, there;
    return output->committed && fstat(output->fd, &ours) == 0 &&
           (fstatat(output->place.directory, output->place.name, &there, 0) != 0 ||
            there.st_ino != ours.st_ino);
}

void output_close(struct output *output)
{
    if (!output->path)
        return;
    if (output->temporary && output->fd >= 0)
        unlinkat(output->place.directory, output->temporary, 0);
    free(TAKE(output->temporary));
    place_deinit(&output->place);
    close_fd(&output->fd);
}
