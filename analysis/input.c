#include "analysis/input.h"

#include "ingest/perf_data/perf_data.h"
#include "profile/format/folded_reader.h"
#include "profile/format/reader.h"

#include <errno.h>
#include <fcntl.h>

static bool is_perf_folder(int fd)
{
    AUTO_CLOSE int inner = openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char start[8];
    return inner >= 0 && read(inner, start, sizeof(start)) == sizeof(start) &&
           perf_data_recognizes(start, sizeof(start));
}

struct error *input_read(const char *path, const char *symfs, struct profile *profile,
                         const struct sample_sink *sink, struct warnings *warnings)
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
    if (is_perf_folder(fd))
        return error_new(ERROR_UNSUPPORTED,
                         "%s is a folder made by `perf record --threads` or `--kcore`\n"
                         "Make one file of it with `perf inject -i %s -o FILE`.",
                         path, path);
    CLEANUP(input_deinit)
    struct input input = {.fd = fd, .name = standard ? "standard input" : path};
    TRY(input_fill(&input, 16));
    if (reader_recognizes(input_bytes(&input), input_available(&input)))
        return reader_read(&input, profile, sink, warnings);
    if (perf_data_recognizes(input_bytes(&input), input_available(&input)))
        return perf_data_read(&input, symfs, profile, sink, warnings);
    if (input_available(&input))
        return folded_read(&input, profile, sink, warnings);
    return error_new(ERROR_BAD_DATA,
                     "%s is empty, not a recording\n"
                     "Make one with `prof record COMMAND`, or name another with -i.",
                     input.name);
}
