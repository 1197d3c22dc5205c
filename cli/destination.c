#include "cli/destination.h"

#include "base/path.h"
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
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char start[sizeof(FILE_MAGIC) - 1];
    if (fd < 0 || read(fd, start, sizeof(start)) != sizeof(start) ||
        (memcmp(start, FILE_MAGIC, sizeof(start)) != 0 &&
         !perf_data_recognizes(start, sizeof(start))))
        return NULL;
    return error_new(ERROR_USAGE,
                     "%s is a recording, and -o would overwrite it\n"
                     "Name another file; a recording to read goes after -i.",
                     path);
}

struct error *destination_open(struct destination *destination, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0;
    FILE *stream = stdout;
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and gets its message */
    if (!standard) {
        TRY(spare_recording(path));
        TRY(path_create_stream(path, &stream));
    }
    *destination = (struct destination){screen_for(stream), standard ? "standard output" : path};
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
    if (error || !failed || errnum == EPIPE)
        return error;
    return error_errno(errnum, "cannot write %s", destination->name);
}
