#include "symbols/jit/perf_map.h"

#include "base/file.h"
#include "base/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

struct jit_source jit_source_of_past(uint32_t pid, uint64_t since)
{
    return (struct jit_source){.pid = pid, .owner = geteuid(), .since = since};
}

struct jit_source jit_source_of_process(uint32_t pid, uint64_t since)
{
    uint64_t started = procfs_start_time((pid_t)pid);
    struct jit_source source = jit_source_of_past(pid, started ? started : since);
    struct task_status status = procfs_status((pid_t)pid);
    if (status.pid)
        source.owner = status.file_owner;

    AUTO_CLOSE int folder =
        open(procfs_path((pid_t)pid, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat theirs, ours;
    if (fstat(folder, &theirs) != 0)
        return source;
    if (status.inner_pid)
        source.pid = (uint32_t)status.inner_pid;
    source.has_folder =
        stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
    if (source.has_folder)
        source.folder = take_fd(&folder);
    return source;
}

void jit_source_deinit(struct jit_source *source)
{
    if (source->has_folder)
        close(source->folder);
    source->has_folder = false;
}

/* Anyone can put a file in /tmp. */
static const char *objection_to(const struct stat *status, const struct jit_source *source)
{
    const uint64_t clock_slack = NS_PER_S;
    if (!S_ISREG(status->st_mode))
        return "is not a regular file";
    if (status->st_uid != source->owner && status->st_uid != 0)
        return "belongs to neither the process's user nor root";
    if (timespec_ns(status->st_mtim) + clock_slack < source->since)
        return "is older than the process";
    return NULL;
}

static struct error *read_map(const struct jit_source *source, const char *root,
                              struct buffer *text, struct warnings *warnings)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/tmp/perf-%u.map", root ? root : "", source->pid);
    int folder = source->has_folder ? source->folder : AT_FDCWD;
    const char *name = source->has_folder ? base_name(path) : path;
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return NULL;
    const char *objection = objection_to(&status, source);
    AUTO_CLOSE int fd =
        objection ? -1 : openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (!objection)
        objection = fstat(fd, &status) == 0 ? objection_to(&status, source) : "cannot be read";
    if (objection) {
        warn_of(warnings, WARNING_NAMES_MISSING, "%s %s, so generated code has no names", path,
                objection);
        return NULL;
    }
    struct input input = {.fd = fd, .name = path, .window = *text};
    struct error *error = input_fill(&input, (size_t)status.st_size);
    *text = input.window;
    return error;
}

/* "START SIZE NAME", in hexadecimal. Returns whether it took an address from another name. */
static bool apply_line(char *line, const u64_vec *addresses, const char **names)
{
    char *size_at, *name;
    uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
    if (size_at == line || name == size_at || (*name != ' ' && *name != '\t'))
        return false;
    name += strspn(name, " \t");
    name[strcspn(name, "\r")] = 0;
    size_t first = 0;
    for (size_t end = addresses->len; first < end;) {
        size_t middle = (first + end) / 2;
        if (addresses->at[middle] < start)
            first = middle + 1;
        else
            end = middle;
    }
    bool reused = false;
    const char *replaced = NULL;
    for (size_t i = first; i < addresses->len && addresses->at[i] - start < size; i++) {
        if (!reused && names[i] && names[i] != replaced)
            reused = strcmp(names[i], name) != 0;
        replaced = names[i];
        names[i] = *name ? name : NULL;
    }
    return reused;
}

bool jit_apply_map(struct buffer *text, const u64_vec *addresses, const char **names)
{
    /* A last line without its end may still be being written. */
    char *line = (char *)text->at, *end;
    bool reused = false;
    for (size_t left = text->len; left && (end = memchr(line, '\n', left)); line = end + 1) {
        *end = 0;
        left -= (size_t)(end + 1 - line);
        reused |= apply_line(line, addresses, names);
    }
    return reused;
}

struct error *jit_find_names(const struct jit_source *source, const char *root,
                             const u64_vec *addresses, const char **names, struct buffer *text,
                             struct warnings *warnings)
{
    text->len = 0;
    TRY(read_map(source, root, text, warnings));
    if (jit_apply_map(text, addresses, names))
        warn_of(warnings, WARNING_NAMES_MISSING,
                "some generated code took the place of other code; a perf-PID.map has no times, "
                "so earlier samples at those addresses have the later name");
    return NULL;
}
