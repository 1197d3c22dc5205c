#include "cli/input.h"

#include "cli/messages.h"
#include "profile/folded_reader.h"
#include "profile/reader.h"

#include <errno.h>
#include <fcntl.h>

struct error *input_read_file(const char *path, struct profile *profile,
                              const struct sample_sink *sink)
{
    bool standard = strcmp(path, "-") == 0;
    AUTO_CLOSE int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        const char *remedy =
            errno == EACCES
                ? "A recording is private to the user who made it: chown it, or use sudo."
                : "Make one with `prof record COMMAND`, or name another with -i.";
        return error_advise(error_errno(errno, "cannot open %s", path), "%s", remedy);
    }
    CLEANUP(input_deinit)
    struct input input = {.fd = fd, .name = standard ? "standard input" : path};
    TRY(input_fill(&input, 16));
    if (reader_recognizes(input_bytes(&input), input_available(&input)))
        return reader_read(&input, profile, sink, &stderr_notes);
    if (input_available(&input))
        return folded_read(&input, profile, sink, &stderr_notes);
    return error_new(ERROR_BAD_DATA,
                     "%s is empty, not a recording\n"
                     "Make one with `prof record COMMAND`, or name another with -i.",
                     input.name);
}
