#include "base/file.h"
#include "base/text.h"
#include "cli/messages.h"
#include "man/generator/generator.h"

#include <errno.h>
#include <fcntl.h>

struct error *add_file(const struct folders *folders, const char *file, struct buffer *contents)
{
    AUTO_FREE char *path = text_format("%s/%s", folders->texts, file);
    TRY_ALLOC(path);
    AUTO_BUFFER struct buffer text = {0};
    TRY(file_read(path, &text));
    buffer_add(contents, text.at, text.len);
    return buffer_check(contents);
}

struct error *save(const struct folders *folders, const char *name, const char *suffix,
                   const struct buffer *contents)
{
    TRY(buffer_check(contents));
    AUTO_FREE char *path = text_format("%s/%s%s", folders->out, name, suffix);
    TRY_ALLOC(path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    int errnum = fd < 0 ? errno : file_write_all(fd, contents->at, contents->len);
    return errnum ? error_errno(errnum, "cannot write %s", path) : NULL;
}

static struct error *generate(int argc, char **argv)
{
    if (argc != 4)
        return error_new(ERROR_USAGE, "usage: prof-generator HEADER TEXT-FOLDER OUTPUT-FOLDER");
    struct folders folders = {argv[2], argv[3]};
    TRY(write_command_pages(&folders));
    TRY(write_call_pages(&folders, argv[1]));
    return write_completions(&folders);
}

int main(int argc, char **argv)
{
    struct error *error = generate(argc, argv);
    if (!error)
        return EXIT_SUCCESS;
    print_error_message(error);
    return EXIT_FAILURE;
}
