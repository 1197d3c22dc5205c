#include "base/path.h"

#include "base/parse.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40 };

static bool is_planted(const struct stat *status)
{
    const char *invoker = getenv("SUDO_UID");
    uint64_t uid;
    return geteuid() == 0 && status->st_uid != 0 &&
           !(invoker && parse_u64(invoker, &uid) && uid == status->st_uid);
}

static bool is_in_proc(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

struct error *path_error(int errnum, const char *path)
{
    return error_advise(error_errno(errnum, "cannot create %s", path),
                        "Name a file that you may write with -o.");
}

static struct error *refuse(const char *path, const struct resolved_path *resolved,
                            const char *what)
{
    return error_new(ERROR_PERMISSION,
                     "cannot create %s: %s is a %s of user %u, which root does not trust\n"
                     "Remove it, or name another file with -o.",
                     path, resolved->name, what, resolved->status.st_uid);
}

static void enter(struct resolved_path *resolved, int directory)
{
    close_fd(&resolved->directory);
    resolved->directory = directory;
}

/* Puts the link's text before what is left of the path. */
static struct error *splice_link(int link, const char *path, const char *rest, char **pending)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(link, "", text, sizeof(text));
    if (length <= 0)
        return path_error(errno, path);
    char *spliced = text_format("%.*s%s", (int)length, text, rest);
    TRY_ALLOC(spliced);
    free(*pending);
    *pending = spliced;
    return NULL;
}

/* Opens the next name of the path without following it; -1 with errno set if it cannot. */
static int open_next(struct resolved_path *resolved, const char **rest)
{
    *rest += strspn(*rest, "/");
    size_t length = strcspn(*rest, "/");
    free(resolved->name);
    resolved->name = length ? strndup(*rest, length) : strdup(".");
    *rest += length;
    if (!resolved->name)
        return -1;
    int fd = openat(resolved->directory, resolved->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    resolved->is_descriptor = fd >= 0 && fstat(fd, &resolved->status) == 0 &&
                              S_ISLNK(resolved->status.st_mode) && is_in_proc(fd);
    if (!resolved->is_descriptor)
        return fd;
    /* The kernel's own links cannot be planted, and their text is not always a path. */
    close(fd);
    fd = openat(resolved->directory, resolved->name, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        fstat(fd, &resolved->status);
    return fd;
}

struct error *path_resolve(struct resolved_path *resolved, const char *path)
{
    AUTO_FREE char *pending = strdup(path);
    TRY_ALLOC(pending);
    const char *rest = pending;
    for (unsigned links = 0; links <= MAX_LINKS;) {
        if (rest == pending && (*rest == '/' || resolved->directory < 0))
            enter(resolved, open(*rest == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
        AUTO_CLOSE int fd = open_next(resolved, &rest);
        resolved->exists = fd >= 0;
        if (!resolved->exists)
            return errno == ENOENT && !*rest ? NULL : path_error(errno, path);
        if (S_ISLNK(resolved->status.st_mode)) {
            if (is_planted(&resolved->status))
                return refuse(path, resolved, "symbolic link");
            TRY(splice_link(fd, path, rest, &pending));
            rest = pending;
            links++;
        } else if (*rest) {
            enter(resolved, take_fd(&fd));
        } else if (S_ISDIR(resolved->status.st_mode)) {
            return path_error(EISDIR, path);
        } else {
            bool trap = S_ISFIFO(resolved->status.st_mode) && !resolved->is_descriptor;
            return trap && is_planted(&resolved->status) ? refuse(path, resolved, "FIFO") : NULL;
        }
    }
    return path_error(ELOOP, path);
}

void resolved_path_deinit(struct resolved_path *resolved)
{
    close_fd(&resolved->directory);
    free(TAKE(resolved->name));
}

int resolved_path_open(const struct resolved_path *resolved, int flags, mode_t mode)
{
    flags |= O_WRONLY | O_CLOEXEC | O_NOCTTY | (resolved->is_descriptor ? 0 : O_NOFOLLOW);
    return openat(resolved->directory, resolved->name, flags, mode);
}
