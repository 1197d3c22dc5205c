#include "record/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){.fd = -1, .path = path};
    struct stat status;
    AUTO_FREE char *temporary = NULL;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        TRY_ALLOC(temporary = text_format("%s.XXXXXX", path));
        output->fd = mkostemp(temporary, O_CLOEXEC);
    }
    if (output->fd < 0)
        return error_advise(error_errno(errno, "cannot create %s", path),
                            "Name a file that you may write with -o.");
    output->temporary = TAKE(temporary);
    return NULL;
}

struct error *output_commit(struct output *output)
{
    if (!output->temporary)
        return NULL;
    AUTO_FREE char *old = text_format("%s.old", output->path);
    TRY_ALLOC(old);
    if (rename(output->path, old) != 0 && errno != ENOENT)
        return error_errno(errno, "cannot rename %s to %s", output->path, old);
    if (rename(output->temporary, output->path) != 0)
        return error_errno(errno, "cannot create %s", output->path);
    free(TAKE(output->temporary));
    return NULL;
}

void output_close(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(TAKE(output->temporary));
    close_fd(&output->fd);
}
