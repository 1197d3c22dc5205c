/* Files that save work from one run to the next, in $XDG_CACHE_HOME/prof, ~/.cache/prof or
 * $TMPDIR/prof-UID. Only their user can read them, each has a checksum, and the least recently used
 * go when the folder is full. A file that is missing or damaged is a miss, and a failure to write
 * is no error. The caller puts into a file what tells whether it still applies. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

/* Zeroed, it is a miss. */
struct cached {
    const void *bytes; /* aligned to 8 */
    size_t size;
};

struct cached cache_map(const char *name);
/* For a file that the caller drops after a reboot. It is not summed unless it has been written to.
 */
struct cached cache_map_of_this_boot(const char *name);
void cache_unmap(struct cached *cached);
/* Does nothing with a buffer that has failed. */
void cache_store(const char *name, const struct buffer *contents);

/* It changes whenever the file is replaced or written to. */
struct file_stamp {
    uint64_t device, inode, size, modified, changed;
};

static inline struct file_stamp file_stamp_of(const struct stat *status)
{
    return (struct file_stamp){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                               timespec_ns(status->st_mtim), timespec_ns(status->st_ctim)};
}
