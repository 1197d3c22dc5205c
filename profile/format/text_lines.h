/* The lines of a text input, as any editor or system saves them. */
#pragma once

#include "base/file.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

/* Zeroed but for `input`, it is ready. */
struct text_lines {
    struct input *input;
    struct buffer line;
    size_t number;     /* of the last line that was read */
    const char *fault; /* why that line is not text, if it is not: it completes "line N ..." */
};

void text_lines_deinit(struct text_lines *lines);

/* Stores the next line, without its end, its trailing blanks or a byte order mark; the caller may
 * change it. Stores NULL at the end of the input, and at a fault. */
MUST_CHECK struct error *text_lines_next(struct text_lines *lines, char **line);

/* Cuts off the blanks at its end, and returns what follows those at its start. */
char *trim_blanks(char *text);
