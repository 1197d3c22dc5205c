#include "base/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

int staged_file_create(struct staged_file *file, int directory, const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&name, format, arguments);
    va_end(arguments);
    if (length < 0)
        return ENOMEM;
    int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        int errnum = errno;
        free(name);
        return errnum;
    }
    *file = (struct staged_file){.fd = fd, .directory = directory, .temporary = name};
    return 0;
}

/* NFS, for one, lacks RENAME_NOREPLACE; a hard link refuses a taken name just as well. A file
 * system that has neither gets a look and a plain rename. */
static int rename_unless_taken(int directory, const char *from, const char *to)
{
    if (renameat2(directory, from, directory, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return errno;
    if (linkat(directory, from, directory, to, 0) == 0) {
        unlinkat(directory, from, 0);
        return 0;
    }
    if (faccessat(directory, to, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return EEXIST;
    return renameat(directory, from, directory, to) == 0 ? 0 : errno;
}

int staged_file_publish(struct staged_file *file, const char *name, bool replace)
{
    int errnum = 0;
    if (!replace)
        errnum = rename_unless_taken(file->directory, file->temporary, name);
    else if (renameat(file->directory, file->temporary, file->directory, name) != 0)
        errnum = errno;
    if (!errnum)
        free(TAKE(file->temporary));
    return errnum;
}

void staged_file_close(struct staged_file *file)
{
    free(TAKE(file->temporary));
    close_fd(&file->fd);
}

void staged_file_discard(struct staged_file *file)
{
    if (file->temporary)
        unlinkat(file->directory, file->temporary, 0);
    staged_file_close(file);
}
