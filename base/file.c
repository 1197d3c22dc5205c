#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static struct error *read_some(const struct input *input, uint8_t *room, size_t *size)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, room, *size));
    if (got < 0)
        return error_errno(errno, "cannot read %s", input->name);
    *size = (size_t)got;
    return NULL;
}

struct error *input_fill(struct input *input, size_t size)
{
    struct buffer *window = &input->window;
    if (input_available(input) >= size || input->ended)
        return NULL;
    if (input->start) {
        memmove(window->at, input_bytes(input), input_available(input));
        window->len -= input->start;
        input->start = 0;
    }
    /* Memory follows the bytes that came, not the size that a file claims. */
    while (window->len < size && !input->ended) {
        /* Most files that are read whole are a line in /proc or /sys. */
        uint8_t *room = buffer_room(window, size == SIZE_MAX && window->len < KIB ? KIB : 32 * KIB);
        TRY_ALLOC(room);
        size_t got = window->cap - window->len;
        TRY(input->produce ? input->produce(input->context, room, &got)
                           : read_some(input, room, &got));
        window->len += got;
        input->ended = got == 0;
    }
    return NULL;
}

void input_deinit(struct input *input)
{
    buffer_deinit(&input->window);
}

struct error *file_read(const char *path, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "cannot open %s", path);
    struct input input = {.fd = fd, .name = path, .window = *contents};
    input.window.len = 0;
    struct error *error = input_fill(&input, SIZE_MAX);
    *contents = input.window;
    return error;
}

long file_read_long(const char *path, long fallback)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[32] = "", *end;
    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        return fallback;
    long value = strtol(text, &end, 10);
    return end == text ? fallback : value;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return written ? errno : EIO;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}

static bool is_program(const char *path)
{
    struct stat file;
    return access(path, X_OK) == 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

bool file_find_program(const char *command, char path[PATH_MAX])
{
    const char *folders = strchr(command, '/') ? "" : getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", command);
        if (is_program(path))
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

void file_peek(const char *path, char *start, size_t size)
{
    struct stat status;
    const bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    AUTO_CLOSE int fd = is_regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    const ssize_t got = fd < 0 ? 0 : read(fd, start, size);
    const size_t filled = (size_t)MAX(got, 0);
    memset(start + filled, 0, size - filled);
}

struct error *file_spare_program(const char *path)
{
    char start[5] = "";
    file_peek(path, start, sizeof(start) - 1);
    if (!starts_with(start, "\177ELF") && !starts_with(start, "#!"))
        return NULL;
    return error_new(ERROR_USAGE, "%s is a program, and -o would replace it\nName another file.",
                     path);
}
