#include "analysis/input.h"

#include "ingest/perf_data/perf_data.h"
#include "profile/format/folded_reader.h"
#include "profile/format/gzip_input.h"
#include "profile/format/pprof_reader.h"
#include "profile/format/reader.h"
#include "profile/format/script_reader.h"

#include <errno.h>
#include <fcntl.h>

/* A format with no magic number is told by its start, where perf may print a long header. */
enum { MAGIC_SIZE = 16, TELLING_SIZE = 1 << 20 };

static bool is_perf_folder(int fd)
{
    AUTO_CLOSE int inner = openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char start[8];
    return inner >= 0 && read(inner, start, sizeof(start)) == sizeof(start) &&
           perf_data_recognizes(start, sizeof(start));
}

static struct error *read_format(struct input *input, const char *symfs, struct profile *profile,
                                 const struct sample_sink *sink, struct warnings *warnings)
{
    TRY(input_fill(input, MAGIC_SIZE));
    if (!input_available(input))
        return error_new(ERROR_BAD_DATA,
                         "%s is empty, not a recording\n"
                         "Make one with `prof record COMMAND`, or name another with -i.",
                         input->name);
    if (reader_recognizes(input_bytes(input), input_available(input)))
        return reader_read(input, profile, sink, warnings);
    if (perf_data_recognizes(input_bytes(input), input_available(input)))
        return perf_data_read(input, symfs, profile, sink, warnings);
    TRY(input_fill(input, TELLING_SIZE));
    if (input_available(input) >= 2 && memcmp(input_bytes(input), "{\"", 2) == 0)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is JSON, which prof writes but does not read\n"
                         "Read the recording itself, or an export as pprof or folded text.",
                         input->name);
    const uint64_t gperftools[] = {0, 3, 0};
    if (input_available(input) >= sizeof(gperftools) &&
        memcmp(input_bytes(input), gperftools, sizeof(gperftools)) == 0)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is a profile of gperftools, which has no names\n"
                         "Convert it with `pprof -proto PROGRAM %s > FILE`.",
                         input->name, input->name);
    if (pprof_recognizes(input_bytes(input), input_available(input)))
        return pprof_read(input, profile, sink, warnings);
    if (script_recognizes(input))
        return script_read(input, profile, sink, warnings);
    return folded_read(input, profile, sink, warnings);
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
    TRY(input_fill(&input, MAGIC_SIZE));
    if (!gzip_recognizes(input_bytes(&input), input_available(&input)))
        return read_format(&input, symfs, profile, sink, warnings);
    CLEANUP(gzip_input_deinit) struct gzip_input gzip = {0};
    TRY(gzip_input_init(&gzip, &input));
    return read_format(&gzip.unpacked, symfs, profile, sink, warnings);
}
