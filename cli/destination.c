#include "cli/destination.h"

#include <errno.h>
#include <sys/ioctl.h>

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

struct error *destination_open(struct destination *destination, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0;
    FILE *stream = standard ? stdout : fopen(path, "we");
    if (!stream)
        return error_advise(error_errno(errno, "cannot create %s", path),
                            "Name a file that you may write with -o.");
    *destination = (struct destination){screen_for(stream), standard ? "standard output" : path};
    return NULL;
}

struct error *destination_close(struct destination *destination, struct error *error)
{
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
