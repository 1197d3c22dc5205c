/* Whole reads and writes, and buffered input that works on pipes. */
#pragma once

#include "base/buffer.h"

#include <dirent.h>
#include <limits.h>

#define AUTO_CLOSEDIR CLEANUP(close_folder)

static inline void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* Replaces the buffer's contents with the file's, which may be in /proc or /sys. */
MUST_CHECK struct error *file_read(const char *path, struct buffer *contents);
/* The integer that a file such as a sysctl holds, or `fallback`. */
long file_read_long(const char *path, long fallback);
/* Returns 0 or an errno. */
MUST_CHECK int file_write_all(int fd, const void *bytes, size_t size);
/* Finds the executable file that execvp() would take. */
bool file_find_program(const char *command, char path[PATH_MAX]);
/* Fills `start` with a regular file's first bytes, and the rest, or all of it, with zeros. */
void file_peek(const char *path, char *start, size_t size);
/* Refuses the path for an output if a program, a library or a script is there. */
MUST_CHECK struct error *file_spare_program(const char *path);

/* Input with lookahead, so that a format can be told by its content. Does not own `fd`. */
struct input {
    int fd;
    const char *name; /* for messages */
    struct buffer window;
    size_t start; /* of the unread bytes in the window */
    bool ended;
    /* If set, it takes the place of read(): it fills up to `*size` bytes, and stores how many. */
    struct error *(*produce)(void *context, uint8_t *room, size_t *size);
    void *context;
};

/* Makes `size` unread bytes available, or all that are left. Earlier pointers become invalid. */
MUST_CHECK struct error *input_fill(struct input *input, size_t size);
void input_deinit(struct input *input);

static inline const uint8_t *input_bytes(const struct input *input)
{
    return input->window.at + input->start;
}

static inline size_t input_available(const struct input *input)
{
    return input->window.len - input->start;
}

static inline void input_skip(struct input *input, size_t size)
{
    input->start += MIN(size, input_available(input));
}
