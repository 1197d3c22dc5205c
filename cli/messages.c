#include "cli/messages.h"

#include "base/text.h"

#include <poll.h>

/* One write, so that the target's output cannot come between the parts. */
static void print_lines(const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    AUTO_BUFFER struct buffer message = {.failed = !copy};
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        buffer_add_text(&message, line == copy ? "prof: " : "      ");
        text_escape(&message, line, "");
        buffer_add_text(&message, "\n");
    }
    const char *whole = buffer_text(&message);
    fputs(message.failed ? "prof: out of memory\n" : whole, stderr);
}

static void print_warning(const struct warning *warning)
{
    print_lines(warning->text);
}

/* There is one standard error, so there is one list of what it has been told. */
struct warnings *user_warnings(void)
{
    static struct warnings printed = {.listener = print_warning};
    return &printed;
}

void print_message(const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    print_lines(text.failed ? "out of memory" : buffer_text(&text));
}

void print_error_message(struct error *error)
{
    print_lines(error->message);
    error_destroy(error);
}

bool stderr_has_room(void)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) != 0;
}
