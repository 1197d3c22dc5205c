#include "cli/destination.h"

#include "base/file.h"
#include "ingest/perf_data/perf_data.h"
#include "profile/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

struct screen screen_for(FILE *stream)
{
    struct screen screen = {.out = stream};
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return screen;
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    screen.width = size.ws_col;
    screen.colour = !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0;
    return screen;
}

/* A report can be made again; a run often cannot. */
static struct error *spare_recording(const char *path)
{
    char start[sizeof(FILE_MAGIC) - 1];
    file_peek(path, start, sizeof(start));
    if (memcmp(start, FILE_MAGIC, sizeof(start)) != 0 &&
        !perf_data_recognizes(start, sizeof(start)))
        return NULL;
    return error_new(ERROR_USAGE,
                     "%s is a recording, and -o would overwrite it\n"
                     "Name another file; a recording to read goes after -i.",
                     path);
}

/* A rename must not cut a hard link, cover a mount, or get round the file's own permissions. */
static bool can_replace(const struct resolved_path *path)
{
    struct stat folder;
    return !path->is_descriptor &&
           (!path->exists ||
            (S_ISREG(path->status.st_mode) && path->status.st_nlink == 1 &&
             fstat(path->directory, &folder) == 0 && folder.st_dev == path->status.st_dev &&
             faccessat(path->directory, path->name, W_OK, AT_EACCESS) == 0));
}

static bool give_usual_rights(int fd, const struct resolved_path *path)
{
    if (path->exists)
        return fchown(fd, path->status.st_uid, path->status.st_gid) == 0 &&
               fchmod(fd, path->status.st_mode & ACCESSPERMS) == 0;
    mode_t mask = umask(0);
    umask(mask);
    return fchmod(fd, DEFFILEMODE & ~mask) == 0;
}

/* What cannot be replaced, such as a pipe or a file in another's folder, is written in place. */
static struct error *create_file(struct destination *destination, FILE **stream)
{
    struct resolved_path *path = &destination->path;
    struct staged_file *staged = &destination->staged;
    TRY(path_resolve(path, destination->name));
    if (can_replace(path)) {
        int errnum =
            staged_file_create(staged, path->directory, "%.200s.%d.partial", path->name, getpid());
        if (errnum == ENOSPC || errnum == EDQUOT)
            return path_error(errnum, destination->name);
        if (!errnum && !give_usual_rights(staged->fd, path))
            staged_file_discard(staged);
    }
    AUTO_CLOSE int fd = staged->temporary
                            ? take_fd(&staged->fd)
                            : resolved_path_open(path, O_CREAT | O_TRUNC, DEFFILEMODE);
    if (fd < 0)
        return path_error(errno, destination->name);
    TRY_ALLOC(*stream = fdopen(fd, "w"));
    take_fd(&fd);
    return NULL;
}

static struct error *leave_file(struct destination *destination, struct error *error)
{
    staged_file_discard(&destination->staged);
    resolved_path_deinit(&destination->path);
    return error;
}

struct error *destination_open(struct destination *destination, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0;
    FILE *stream = stdout;
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and gets its message */
    *destination = (struct destination){.name = standard ? "standard output" : path,
                                        .path = UNRESOLVED_PATH,
                                        .staged = NO_STAGED_FILE};
    if (!standard) {
        TRY(spare_recording(path));
        TRY(file_spare_program(path));
        struct error *error = create_file(destination, &stream);
        if (error)
            return leave_file(destination, error);
    }
    destination->screen = screen_for(stream);
    return NULL;
}

static const char *choose_pager(void)
{
    const char *pager = getenv("PROF_PAGER"), *terminal = getenv("TERM");
    if (!pager)
        pager = getenv("PAGER");
    if (pager)
        return *pager && strcmp(pager, "cat") != 0 ? pager : NULL;
    if (!terminal || strcmp(terminal, "dumb") == 0)
        return NULL;
    return "command -v less >/dev/null && exec less || exec cat";
}

struct error *destination_open_paged(struct destination *destination, bool no_pager)
{
    TRY(destination_open(destination, NULL));
    /* A pager in the background would be stopped as soon as it touched the terminal. */
    const char *pager = no_pager || tcgetpgrp(STDOUT_FILENO) != getpgrp() ? NULL : choose_pager();
    /* As git has it: leave at once if it all fits, pass colours on, and keep the screen. */
    if (!pager || setenv("LESS", "FRX", 0) != 0 || setenv("LESSCHARSET", "utf-8", 0) != 0)
        return NULL;
    FILE *stream = popen(pager, "we"); // NOLINT(cert-env33-c): $PAGER is a shell command
    if (!stream)
        return NULL;
    /* The pager has the terminal, so prof must not end before it does. */
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    destination->screen.out = stream;
    destination->pager = pager;
    return NULL;
}

static struct error *close_pager(const struct destination *destination)
{
    enum { CANNOT_RUN = 126, NOT_FOUND = 127 };
    fflush(destination->screen.out);
    int status = pclose(destination->screen.out);
    if (!WIFEXITED(status) ||
        (WEXITSTATUS(status) != CANNOT_RUN && WEXITSTATUS(status) != NOT_FOUND))
        return NULL;
    return error_new(ERROR_FAILED,
                     "cannot run the pager '%s'\nSet PROF_PAGER to another, or use --no-pager.",
                     destination->pager);
}

struct error *destination_close(struct destination *destination, struct error *error)
{
    if (destination->pager)
        return error_first(error, close_pager(destination));
    FILE *stream = destination->screen.out;
    bool failed = fflush(stream) != 0 || ferror(stream);
    int errnum = errno;
    if (stream != stdout && fclose(stream) != 0 && !failed) {
        failed = true;
        errnum = errno;
    }
    if (!error && !failed && destination->staged.temporary) {
        errnum = staged_file_publish(&destination->staged, destination->path.name, true);
        failed = errnum != 0;
    }
    if (!error && failed && errnum != EPIPE)
        error = error_errno(errnum, "cannot write %s", destination->name);
    return leave_file(destination, error);
}
