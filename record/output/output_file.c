#include "record/output/output_file.h"

#include "base/file.h"
#include "base/text.h"
#include "profile/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/sendfile.h>

static struct error *refuse_second(const struct output *output)
{
    return error_new(ERROR_FAILED, "another prof is recording to %s\nName another file with -o.",
                     output->path);
}

/* Recorders may share one descriptor of a pipe, so this lock is of the kind that a process owns. */
static struct error *lock_stream(const struct output *output)
{
    struct stat status;
    if (fstat(output->file.fd, &status) != 0 || S_ISCHR(status.st_mode) ||
        fcntl(output->file.fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return NULL;
    return errno == EAGAIN || errno == EACCES ? refuse_second(output) : NULL;
}

static bool is_same_file(int fd, const struct stat *other)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

static bool has_name(int fd, int directory, const char *name)
{
    struct stat there;
    return fstatat(directory, name, &there, AT_SYMLINK_NOFOLLOW) == 0 && is_same_file(fd, &there);
}

static struct error *take_standard_output(struct output *output)
{
    if (isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE,
                         "-o - would write the recording to the terminal\n"
                         "Pipe it, as in: prof record -o - ./program | prof report -i -");
    output->file.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output->file.fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_errno(errno, "cannot write to standard output");
    return lock_stream(output);
}

bool output_is_asked_to_stop(void)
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
        output->file.fd = resolved_path_open(&output->resolved, O_NONBLOCK | O_APPEND, 0);
        if (output->file.fd >= 0)
            break;
        if (errno != ENXIO || !S_ISFIFO(output->resolved.status.st_mode))
            return path_error(errno, output->path);
        if (output_is_asked_to_stop())
            return error_new(ERROR_FAILED, "nothing reads the FIFO %s\nStart its reader too.",
                             output->path);
        usleep(10000);
    }
    fcntl(output->file.fd, F_SETFL, O_APPEND);
    return lock_stream(output);
}

static int open_to_lock(const struct resolved_path *resolved, const char *name)
{
    return openat(resolved->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* A recorder locks its file for as long as it writes. */
static bool is_locked(int fd, int operation)
{
    return fd >= 0 && flock(fd, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static struct error *create_temporary(struct output *output)
{
    int errnum;
    do
        errnum = staged_file_create(&output->file, output->resolved.directory, ".prof-%d-%llx",
                                    getpid(), (unsigned long long)clock_ns(CLOCK_MONOTONIC));
    while (errnum == EEXIST);
    if (errnum)
        return path_error(errnum, output->path);
    flock(output->file.fd, LOCK_EX | LOCK_NB);
    return NULL;
}

/* Moves the locked file to a temporary name that follows from its path, which only one of several
 * recorders that start together can have. One that a killed recorder left there is removed. It does
 * without where the file system has no hard links, or another user has the name. */
static struct error *claim_path(struct output *output)
{
    const struct resolved_path *resolved = &output->resolved;
    AUTO_FREE char *claim =
        text_format(".prof-%08x", checksum(resolved->name, strlen(resolved->name)));
    TRY_ALLOC(claim);
    while (linkat(resolved->directory, output->file.temporary, resolved->directory, claim, 0) !=
           0) {
        if (errno != EEXIST)
            return NULL;
        AUTO_CLOSE int holder = open_to_lock(resolved, claim);
        if (holder < 0 && errno != ENOENT)
            return NULL;
        if (is_locked(holder, LOCK_EX))
            return refuse_second(output);
        if (has_name(holder, resolved->directory, claim) &&
            unlinkat(resolved->directory, claim, 0) != 0)
            return NULL;
    }
    unlinkat(resolved->directory, output->file.temporary, 0);
    free(output->file.temporary);
    output->file.temporary = TAKE(claim);
    return NULL;
}

/* In a folder such as /tmp, another user's file can be neither renamed nor replaced. */
static struct error *check_replaceable(const struct output *output, const char *suffix)
{
    const struct resolved_path *resolved = &output->resolved;
    AUTO_FREE char *name = text_format("%s%s", resolved->name, suffix);
    TRY_ALLOC(name);
    struct stat folder, file;
    int errnum = fstatat(resolved->directory, name, &file, AT_SYMLINK_NOFOLLOW) != 0 ? errno : 0;
    if (errnum == ENOENT)
        return NULL;
    if (errnum || S_ISDIR(file.st_mode))
        return error_advise(
            error_errno(errnum ? errnum : EISDIR, "cannot replace %s%s", output->path, suffix),
            "Name another file with -o.");
    uid_t user = geteuid();
    if (user == 0 || fstat(resolved->directory, &folder) != 0 || !(folder.st_mode & S_ISVTX) ||
        folder.st_uid == user || file.st_uid == user)
        return NULL;
    return error_new(ERROR_PERMISSION,
                     "cannot replace %s%s, which belongs to user %u\nName another file with -o.",
                     output->path, suffix, file.st_uid);
}

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){.file = NO_STAGED_FILE, .path = path, .resolved = UNRESOLVED_PATH};
    if (strcmp(path, "-") == 0)
        return take_standard_output(output);
    const struct resolved_path *resolved = &output->resolved;
    TRY(path_resolve(&output->resolved, path));
    if (resolved->is_descriptor && !S_ISCHR(resolved->status.st_mode) &&
        is_same_file(STDOUT_FILENO, &resolved->status))
        return take_standard_output(output);
    if (resolved->exists && (resolved->is_descriptor || !S_ISREG(resolved->status.st_mode)))
        return open_stream(output);
    if (resolved->exists) {
        TRY(file_spare_program(path));
        TRY(check_replaceable(output, ""));
        TRY(check_replaceable(output, ".old"));
    }
    TRY(create_temporary(output));
    TRY(claim_path(output));
    AUTO_CLOSE int present = open_to_lock(resolved, resolved->name);
    return is_locked(present, LOCK_SH) ? refuse_second(output) : NULL;
}

/* The start of a recording has its time and its command. */
static uint32_t checksum_of_start(const struct output *output)
{
    char start[KIB];
    ssize_t size = pread(output->file.fd, start, MIN(output->first_size, sizeof(start)), 0);
    return checksum(start, (size_t)MAX(size, 0));
}

struct error *output_commit(struct output *output)
{
    if (!output->file.temporary)
        return NULL;
    int directory = output->resolved.directory, errnum;
    const char *name = output->resolved.name;
    AUTO_FREE char *old = text_format("%s.old", name);
    TRY_ALLOC(old);
    /* Without a claim, two recorders can get here, and neither may replace the other's file. */
    do {
        if (renameat(directory, name, directory, old) != 0 && errno != ENOENT)
            return error_advise(error_errno(errno, "cannot rename %s to %s", output->path, old),
                                "Name another file with -o.");
        errnum = staged_file_publish(&output->file, name, false);
    } while (errnum == EEXIST);
    if (errnum)
        return path_error(errnum, output->path);
    output->committed = true;
    output->first_size = (size_t)lseek(output->file.fd, 0, SEEK_CUR);
    output->first_checksum = checksum_of_start(output);
    return NULL;
}

static struct error *rescue(const struct output *output, off_t size)
{
    const struct resolved_path *resolved = &output->resolved;
    AUTO_FREE char *name = text_format("%s.%d", resolved->name, getpid());
    TRY_ALLOC(name);
    AUTO_CLOSE int fd =
        openat(resolved->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    off_t copied = 0;
    while (fd >= 0 && copied < size &&
           sendfile(fd, output->file.fd, &copied, (size_t)(size - copied)) > 0)
        continue;
    if (copied < size)
        return error_advise(error_errno(errno,
                                        "%s was removed meanwhile, and cannot be saved as %s",
                                        output->path, name),
                            "Leave the file and its folder in place while prof records.");
    return error_new(ERROR_FAILED,
                     "%s was removed meanwhile\nThe recording is saved as %s in the same folder.",
                     output->path, name);
}

struct error *output_settle(struct output *output, struct warnings *warnings)
{
    if (output->committed && checksum_of_start(output) != output->first_checksum)
        return error_new(ERROR_FAILED,
                         "another program emptied or overwrote %s meanwhile, so the recording is "
                         "lost\nName a file that nothing else writes with -o.",
                         output->path);
    struct stat status;
    if (!output->committed ||
        has_name(output->file.fd, output->resolved.directory, output->resolved.name) ||
        fstat(output->file.fd, &status) != 0)
        return NULL;
    output->committed = false;
    if (!status.st_nlink)
        return rescue(output, status.st_size);
    warn_of(warnings, WARNING_BAD_FILE,
            "%s was renamed meanwhile, so the recording is under its new name", output->path);
    return NULL;
}

void output_close(struct output *output)
{
    if (!output->path)
        return;
    staged_file_discard(&output->file);
    resolved_path_deinit(&output->resolved);
}
