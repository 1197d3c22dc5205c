#include "profile/format/text_lines.h"

enum { LONGEST_LINE = 64 << 20 };

void text_lines_deinit(struct text_lines *lines)
{
    buffer_deinit(&lines->line);
}

char *trim_blanks(char *text)
{
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
        text[length - 1] = 0;
    return text + strspn(text, BLANKS);
}

/* A line ends at LF, CRLF or CR. */
static struct error *read_line(struct text_lines *lines)
{
    struct input *input = lines->input;
    do {
        const uint8_t *bytes = input_bytes(input);
        size_t size = 0, available = input_available(input);
        while (size < available && bytes[size] && bytes[size] != '\n' && bytes[size] != '\r')
            size++;
        buffer_add(&lines->line, bytes, size);
        input_skip(input, size);
        TRY(input_fill(input, 2));
        if (lines->line.len > LONGEST_LINE) {
            lines->fault = "is longer than 64 MiB";
            break;
        }
        if (size < available) {
            bytes = input_bytes(input);
            lines->fault = bytes[0] ? NULL : "holds binary data";
            bool pair = input_available(input) >= 2 && memcmp(bytes, "\r\n", 2) == 0;
            input_skip(input, pair ? 2 : 1);
            break;
        }
    } while (input_available(input));
    buffer_add(&lines->line, "", 1);
    return buffer_check(&lines->line);
}

struct error *text_lines_next(struct text_lines *lines, char **line)
{
    *line = NULL;
    TRY(input_fill(lines->input, 1));
    if (lines->fault || !input_available(lines->input))
        return NULL;
    lines->line.len = 0;
    lines->number++;
    TRY(read_line(lines));
    if (lines->fault)
        return NULL;
    /* A byte order mark can start any line of files that were joined. */
    *line = (char *)lines->line.at;
    *line += starts_with(*line, "\xef\xbb\xbf") ? 3 : 0;
    trim_blanks(*line);
    return NULL;
}
