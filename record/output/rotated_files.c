#include "record/output/rotated_files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* In UTC and of one width, so that names sort by time: 20260101T120000.000000Z. */
static struct short_text stamp_text(uint64_t microseconds)
{
    enum { US_PER_S = 1000000 };
    struct short_text stamp;
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(microseconds / US_PER_S)}, &parts);
    size_t length = strftime(stamp.text, sizeof(stamp.text), "%Y%m%dT%H%M%S", &parts);
    snprintf(stamp.text + length, sizeof(stamp.text) - length, ".%06uZ",
             (unsigned)(microseconds % US_PER_S));
    return stamp;
}

struct error *rotated_files_open(struct rotated_files *files, const char *path, uint64_t keep)
{
    *files = (struct rotated_files){.path = path, .resolved = UNRESOLVED_PATH, .keep = keep};
    const struct resolved_path *resolved = &files->resolved;
    bool is_stream = strcmp(path, "-") == 0;
    if (!is_stream)
        TRY(path_resolve(&files->resolved, path));
    if (is_stream ||
        (resolved->exists && (resolved->is_descriptor || !S_ISREG(resolved->status.st_mode))))
        return error_new(ERROR_USAGE,
                         "--rotate writes many files, so it cannot write to %s\n"
                         "Give -o the start of their names, such as /var/lib/prof/cpu.",
                         is_stream ? "standard output" : path);
    return NULL;
}

void rotated_files_close(struct rotated_files *files)
{
    if (!files->path)
        return;
    vec_for_each (file, &files->published)
        free(file->name);
    vec_free(&files->published);
    resolved_path_deinit(&files->resolved);
}

struct error *rotated_files_create(const struct rotated_files *files, uint64_t time,
                                   struct staged_file *file)
{
    if (files->taker.take) {
        file->fd = memfd_create("prof-interval", MFD_CLOEXEC);
        return file->fd < 0 ? error_errno(errno, "cannot make a file in memory") : NULL;
    }
    for (uint64_t stamp = time / NS_PER_US;; stamp++) {
        int errnum = staged_file_create(file, files->resolved.directory, ".%s.%s.unfinished",
                                        files->resolved.name, stamp_text(stamp).text);
        if (errnum != EEXIST)
            return errnum ? path_error(errnum, files->path) : NULL;
    }
}

/* An inode's number alone may have been used again. */
static void remove_if_unchanged(const struct rotated_files *files, const struct published *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    if (fstatat(files->resolved.directory, file->name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
        now.st_dev == then->st_dev && now.st_ino == then->st_ino && now.st_size == then->st_size &&
        timespec_ns(now.st_mtim) == timespec_ns(then->st_mtim))
        unlinkat(files->resolved.directory, file->name, 0);
}

static struct error *remember(struct rotated_files *files, int fd, char **name)
{
    struct published *slot;
    if (files->published.len < files->keep) {
        TRY(vec_push(&files->published, (struct published){0}));
        slot = vec_last(&files->published);
    } else {
        slot = &files->published.at[files->oldest];
        files->oldest = (files->oldest + 1) % files->published.len;
        remove_if_unchanged(files, slot);
        free(slot->name);
    }
    *slot = (struct published){TAKE(*name)};
    fstat(fd, &slot->status);
    return NULL;
}

struct error *rotated_files_publish(struct rotated_files *files, struct staged_file *file,
                                    uint64_t time)
{
    if (files->taker.take) {
        files->taker.take(files->taker.context, file->fd);
        return NULL;
    }
    for (uint64_t stamp = MAX(time / NS_PER_US, files->last_stamp + 1);; stamp++) {
        AUTO_FREE char *name = text_format("%s.%s", files->resolved.name, stamp_text(stamp).text);
        TRY_ALLOC(name);
        int errnum = staged_file_publish(file, name, false);
        if (errnum == EEXIST)
            continue;
        if (errnum)
            return error_advise(
                error_errno(errnum, "cannot rename %s to %s", file->temporary, name),
                "Leave the folder and its unfinished files in place while prof records.");
        files->last_stamp = stamp;
        return files->keep ? remember(files, file->fd, &name) : NULL;
    }
}
