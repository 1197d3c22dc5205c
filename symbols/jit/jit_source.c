#include "symbols/jit/jit_source.h"

#include "base/file.h"
#include "base/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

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

int jit_source_open_map(const struct jit_source *source, struct stat *status,
                        struct warnings *warnings)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/tmp/perf-%u.map", source->root ? source->root : "",
             source->pid);
    int folder = source->has_folder ? source->folder : AT_FDCWD;
    const char *name = source->has_folder ? base_name(path) : path;
    if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    const char *objection = objection_to(status, source);
    AUTO_CLOSE int fd = objection ? -1 : openat(folder, name, OPEN_FLAGS);
    if (!objection)
        objection = fstat(fd, status) == 0 ? objection_to(status, source) : "cannot be read";
    if (!objection)
        return take_fd(&fd);
    warn_of(warnings, WARNING_NAMES_MISSING, "%s %s, so generated code has no names", path,
            objection);
    return -1;
}

bool jit_is_dump(const char *path)
{
    const char *name = base_name(path);
    return starts_with(name, "jit-") &&
           (ends_with(name, ".dump") || ends_with(name, ".dump (deleted)"));
}

static int open_inode(const char *path, uint64_t inode)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != inode)
        return -1;
    AUTO_CLOSE int fd = open(path, OPEN_FLAGS & ~O_NOFOLLOW);
    return fstat(fd, &status) == 0 && status.st_ino == inode ? take_fd(&fd) : -1;
}

int jit_open_dump(uint32_t pid, const char *path, uint64_t inode)
{
    char inside[PATH_MAX + sizeof(struct proc_path)];
    snprintf(inside, sizeof(inside), "%s%s", procfs_path((pid_t)pid, "root").text, path);
    int fd = open_inode(inside, inode);
    if (fd < 0)
        fd = open_inode(path, inode);
    /* Its writer has it open, even if it has been removed. */
    const struct proc_path descriptors = procfs_path((pid_t)pid, "fd");
    AUTO_CLOSEDIR DIR *folder = fd < 0 ? opendir(descriptors.text) : NULL;
    for (struct dirent *entry; folder && fd < 0 && (entry = readdir(folder));) {
        snprintf(inside, sizeof(inside), "%s/%s", descriptors.text, entry->d_name);
        fd = open_inode(inside, inode);
    }
    return fd;
}
